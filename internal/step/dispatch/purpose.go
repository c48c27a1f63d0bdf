package dispatch

import (
	"slices"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/dispatch/prompt"
	"github.com/reviewloop/reviewloop/internal/step/screen"
)

// descriptionOf gives all of a description or none, since an edit does not show whose words are whose.
func descriptionOf(screened *screen.Screen, purpose feedback.Purpose, secrets []string) string {
	switch {
	case purpose.Description == "":
		return ""
	case purpose.WritersUnknown:
		return prompt.NoDescription("it is not known who edited it")
	}
	if at := slices.IndexFunc(purpose.Writers, func(writer feedback.Actor) bool { return !screened.Trusts(writer) }); at >= 0 {
		return prompt.NoDescription(purpose.Writers[at].String() + " had a hand in it and is not trusted")
	}
	return prompt.Description(purpose.Description, secrets)
}

// stackOf takes out the titles of authors who are not trusted.
func stackOf(screened *screen.Screen, stack feedback.Stack) feedback.Stack {
	stack.Below, stack.Above = slices.Clone(stack.Below), slices.Clone(stack.Above)
	for _, side := range [][]feedback.Neighbour{stack.Below, stack.Above} {
		for i := range side {
			if !screened.Trusts(side[i].Author) {
				side[i].Title = ""
			}
		}
	}
	return stack
}
