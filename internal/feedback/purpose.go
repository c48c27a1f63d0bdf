package feedback

// Description is the text that opens a pull request, as one reading found it. It is not stored.
type Description struct {
	Text   string
	Edited bool
	// Askers holds those whom a bot may be repeating in it.
	Askers []Actor
}

// Purpose is what a forge knows of what a pull request is for. Nobody's trust has been judged yet.
type Purpose struct {
	// Description is the people's part of the text, and Writers holds all who had a hand in the whole.
	Description string
	Writers     []Actor
	// WritersUnknown is set when Writers may lack someone.
	WritersUnknown bool
	Stack          Stack
}

// Stack is the open pull requests next to one. The JSON names are a wire format.
type Stack struct {
	// Below holds those whose branch is its base, and Above those based on its branch.
	Below []Neighbour `json:"below,omitempty"`
	Above []Neighbour `json:"above,omitempty"`
	// More is set when there are others, and Unknown when the forge could not be asked.
	More    bool `json:"more,omitempty"`
	Unknown bool `json:"unknown,omitempty"`
}

// Neighbour is another pull request of a stack, in the same repository.
type Neighbour struct {
	Number int    `json:"number"`
	Title  string `json:"title,omitempty"`
	Author Actor  `json:"-"`
}
