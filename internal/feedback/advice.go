package feedback

// Advice is an error with a remedy, which differs between the terminal and the page.
type Advice struct {
	Err error
	// Command is the remedy in the terminal, and Control the one on the page. Either may be empty.
	Command, Control string
}

func (a Advice) Error() string { return withRemedy(a.Err.Error(), a.Command) }

// OnPage is the error as the page says it.
func (a Advice) OnPage() string { return withRemedy(a.Err.Error(), a.Control) }

func (a Advice) Unwrap() error { return a.Err }

func withRemedy(problem, remedy string) string {
	if remedy == "" {
		return problem
	}
	return problem + "; " + remedy
}
