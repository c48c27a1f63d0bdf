package temporal

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.temporal.io/api/taskqueue/v1"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/reviewloop/reviewloop/policy"
	"github.com/reviewloop/reviewloop/test/devserver"
)

// guarded puts the server behind TLS that wants a client's certificate and an API key, as a hosted one is.
func guarded(t *testing.T, address, key string) (settings policy.Runner) {
	var plain http.Protocols
	plain.SetUnencryptedHTTP2(true)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	proxy.Transport = &http.Transport{Protocols: &plain}
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+key {
			http.Error(w, "no such key", http.StatusUnauthorized)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	front.EnableHTTP2, front.TLS, front.Config.ErrorLog = true, &tls.Config{ClientAuth: tls.RequireAnyClientCert}, log.New(io.Discard, "", 0)
	front.StartTLS()
	t.Cleanup(front.Close)

	private, err := x509.MarshalPKCS8PrivateKey(front.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	save := func(kind string, der []byte) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		if err := os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	certificate := save("CERTIFICATE", front.Certificate().Raw)
	return policy.Runner{
		Address: front.Listener.Addr().String(), Namespace: "default", APIKeyEnv: "KEY",
		TLSCA: certificate, TLSCert: certificate, TLSKey: save("PRIVATE KEY", private),
	}
}

func TestTLSAndTheAPIKey(t *testing.T) {
	const key = "dummy-temporal-key"
	good := guarded(t, devserver.New(t).Start().Address, key)
	for _, c := range []struct {
		change    func(*policy.Runner)
		key, says string
	}{
		{func(*policy.Runner) {}, key + "\n", "no worker serves the task queue jobs"},
		{func(*policy.Runner) {}, "dummy-wrong-key", "refuses access; check the key in KEY"},
		{func(s *policy.Runner) { s.Namespace = "other" }, key, "has no namespace other"},
		{func(s *policy.Runner) { s.TLSCA = "" }, key, "unknown authority"},
		{func(s *policy.Runner) { s.TLSServerName = "elsewhere.test" }, key, "not elsewhere.test"},
		{func(s *policy.Runner) { s.TLSCert, s.TLSKey = "", "" }, key, "cannot be reached"},
		{func(s *policy.Runner) { s.TLSCA = s.TLSKey }, key, "holds no PEM certificate"},
	} {
		settings := good
		c.change(&settings)
		queue := Queue{Settings: func() policy.Runner { return settings }, Getenv: func(string) string { return c.key }, Log: slog.New(slog.DiscardHandler)}
		if got := fmt.Sprint(queue.Served(t.Context(), "jobs")); !strings.Contains(got, c.says) || strings.Contains(got, c.key) {
			t.Errorf("got %q, want %q", got, c.says)
		}
		queue.Close()
	}
}

func TestAKeyLeavesTheMachineOnlyEncrypted(t *testing.T) {
	for address, want := range map[string]bool{"temporal.test:7233": true, "127.0.0.1:7233": false, "LOCALHOST:7233": false} {
		if config, err := tlsConfig(policy.Runner{Address: address}, true); err != nil || (config != nil) != want {
			t.Errorf("%s: got %v, %v", address, config, err)
		}
	}
}

func TestAWorkerThatStoppedPollingIsGone(t *testing.T) {
	now := time.Now()
	pollers := []*taskqueue.PollerInfo{
		{Identity: "gone", LastAccessTime: timestamppb.New(now.Add(-3 * time.Minute))},
		{Identity: "in a long poll", LastAccessTime: timestamppb.New(now.Add(-time.Minute))},
	}
	if got := present(pollers, now); len(got) != 1 || got[0] != "in a long poll" {
		t.Errorf("got %q", got)
	}
}
