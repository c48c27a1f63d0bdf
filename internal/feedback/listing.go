package feedback

// Listed is an item as `review list --json` prints it and as the agent receives it.
type Listed struct {
	ID       int64  `json:"id"`
	Run      string `json:"run"`
	Source   Source `json:"source"`
	SourceID string `json:"source_id"`
	URL      string `json:"url"`
	Author   string `json:"author"`
	Path     string `json:"path"`
	Line     int    `json:"line"`
	Body     string `json:"body"`
	Severity string `json:"severity"`
	Status   Status `json:"status"`
	Reason   string `json:"reason"`
	Commit   string `json:"commit"`
	Note     string `json:"note"`
	Version  int    `json:"version"`
}

// Listed returns the public form of an item of the named run.
func (i *Item) Listed(run string) Listed {
	return Listed{
		ID: i.ID, Run: run, Source: i.Source, SourceID: i.SourceID, URL: i.URL, Author: i.Author.Login,
		Path: i.Path, Line: i.Line, Body: i.Body, Severity: i.Severity,
		Status: i.Status, Reason: i.Reason, Commit: i.Commit, Note: i.Note, Version: i.Version,
	}
}
