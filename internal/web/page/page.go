// Package page serves the operator's web page, and the JSON routes behind it.
// It checks nobody's right to ask: it must be mounted behind the server's guard.
package page

import (
	"context"
	"embed"
	"html/template"
	"net/http"
	"sync"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/questions"
)

//go:embed assets templates
var files embed.FS

type page struct {
	core      *core.Core
	questions questions.Client
	orders    *orders
	templates func() *template.Template
}

const runRoute = "/runs/{owner}/{repo}/{number}"

// New returns the page's routes. Background runs an order that outlasts its request.
func New(c *core.Core, background func(func(context.Context))) http.Handler {
	p := &page{core: c, questions: questions.Client{Home: c.Home}, orders: &orders{background: background, now: c.Now}}
	p.templates = sync.OnceValue(func() *template.Template {
		return template.Must(template.New("").Funcs(functions(c.Now)).ParseFS(files, "templates/*.html"))
	})

	mux := http.NewServeMux()
	mux.HandleFunc("GET /assets/{name}", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, files, r.URL.Path) })
	mux.Handle("GET /{$}", p.html("overview.html", p.overviewView))
	mux.Handle("GET /report", p.html("report.html", p.reportView))
	mux.Handle("GET "+runRoute, p.html("run.html", p.runView))
	mux.Handle("GET "+runRoute+"/diff", p.html("diff.html", p.diffView))
	mux.HandleFunc("GET /api"+runRoute+"/log", p.serveLog)
	for pattern, route := range map[string]route{
		"GET /api/overview":                  func(r *http.Request) (any, error) { return p.overview(r.Context()) },
		"GET /api/report":                    func(r *http.Request) (any, error) { return p.report(r) },
		"GET /api" + runRoute:                p.runJSON,
		"GET /api" + runRoute + "/diff":      p.diffJSON,
		"POST /api" + runRoute + "/dispatch": p.onRun(p.dispatch),
		"POST /api" + runRoute + "/iterate":  p.onRun(p.iterate),
		"POST /api" + runRoute + "/publish":  p.onWork(p.publish),
		"POST /api" + runRoute + "/discard":  p.onWork(p.discard),
		"POST /api" + runRoute + "/restore":  p.onWork(p.restoreWork),
		"POST /api" + runRoute + "/revise":   p.onWork(p.revise),
		"POST /api" + runRoute + "/reword":   p.onWork(p.reword),
		"POST /api" + runRoute + "/undo":     p.onWork(p.undo),
		"POST /api" + runRoute + "/replies":  p.onRun(p.postWithheld),
		"POST /api" + runRoute + "/stop":     p.onRun(p.stop),
		"POST /api" + runRoute + "/pause":    p.onRun(p.pause),
		"POST /api" + runRoute + "/resume":   p.onRun(p.resume),
		"POST /api/pause":                    onAll(p.pause),
		"POST /api/resume":                   onAll(p.resume),
		"POST /api/items/{id}/approve":       p.approve,
		"POST /api/items/{id}/ignore":        p.ignore,
		"POST /api/items/{id}/restore":       p.restoreItem,
		"POST /api/questions/{id}/answer":    p.answer,
		"POST /api/orders/{id}/dismiss":      p.dismiss,
	} {
		mux.Handle(pattern, p.json(route))
	}
	return mux
}
