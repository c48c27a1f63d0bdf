package intents

// Kind is where on a pull request a comment stands. The zero value means that it is not known.
type Kind string

// The kinds.
const (
	// Inline opens a thread on the code.
	Inline Kind = "inline"
	// Reply follows another comment in a thread.
	Reply Kind = "reply"
	// Conversation is in no thread: it is a review's body, or a comment on the whole pull request.
	Conversation Kind = "conversation"
)
