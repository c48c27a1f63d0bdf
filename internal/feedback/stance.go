package feedback

import (
	"slices"
	"time"
)

// Stance is what a comment does in its conversation, as far as its words make that plain.
// The values are a storage format. Most comments have none, and are taken to ask for something.
type Stance string

// The stances of a comment.
const (
	Thanks    Stance = "thanks"    // asks for nothing, and agrees to nothing
	Agrees    Stance = "agrees"    // "sounds good": a go-ahead, if it follows an offer
	Objects   Stance = "objects"   // "please stop"
	Withdraws Stance = "withdraws" // its author no longer wants what they asked for
	Confirms  Stance = "confirms"  // a bot finds its finding fixed
	Repeats   Stance = "repeats"   // a bot lists an earlier finding as still there
	OwnFix    Stance = "own_fix"   // the user names a commit of the branch as the fix
	Operator  Stance = "operator"  // another person's reviewloop wrote it
	Order     Stance = "order"     // it speaks to a program
)

// Role is what a comment means by its place in its thread, under any policy. The JSON names are a storage format.
type Role struct {
	// Firm marks a go-ahead, an answer or an objection. No model may set it aside.
	Firm bool `json:"firm,omitempty"`
	// FollowsUs marks a comment that comes after something that a dispatch did there.
	FollowsUs bool `json:"follows_us,omitempty"`
}

// Remark is a person's word in the pull request's conversation, without its text. Such
// comments are items only if the policy says so, but they count either way. The JSON names are a storage format.
type Remark struct {
	Key    string `json:"key"`
	Author Actor  `json:"author"`
	Stance Stance `json:"stance,omitempty"`
	// Outdated is set once its author has approved the pull request since.
	Outdated bool      `json:"outdated,omitempty"`
	SeenAt   time.Time `json:"seen_at"`
	// Doubtful marks one under the user's login that an agent could have written.
	Doubtful bool `json:"doubtful,omitempty"`
}

// mergeRemarks keeps each person's last words in the conversation, so that nobody can crowd out another's. What reviewloop wrote is left out.
func (s *State) mergeRemarks(snapshot Snapshot, access []Access, now time.Time) {
	const kept = 10
	var remarks []Remark
	said := map[string]int{}
	for _, content := range slices.Backward(snapshot.Items) {
		if content.Source != Conversation || content.Author.Bot || content.Minimized || content.Marker != "" || content.Stance == Order {
			continue
		}
		if said[content.Author.Login]++; said[content.Author.Login] > kept {
			continue
		}
		written := snapshot.ourTime(later(content.PublishedAt, content.EditedAt))
		remark := Remark{
			Key: content.Key, Author: content.Author, Stance: content.Stance, SeenAt: now,
			Outdated: !snapshot.ApprovedAt[content.Author.Login].Before(content.PublishedAt), Doubtful: s.mayBeTheAgents(content.Author, written, access),
		}
		if at := slices.IndexFunc(s.Run.Remarks, func(r Remark) bool { return r.Key == content.Key && r.Stance == content.Stance }); at >= 0 {
			remark.SeenAt, remark.Doubtful = s.Run.Remarks[at].SeenAt, s.Run.Remarks[at].Doubtful
		} else if now.Sub(written) > time.Minute { // It is old, but was not kept.
			remark.SeenAt = written
		}
		remarks = append(remarks, remark)
	}
	slices.Reverse(remarks)
	s.Run.Remarks = remarks
}
