package commits

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/reviewloop/reviewloop/test/world"
)

const (
	armed    = "fix: close the file [skip ci]\n\nFixes #9 for @alice.\n\nSigned-off-by: Boss <boss@example.com>"
	disarmed = "fix: close the file\n\nrefs #9 for @\u200balice."
	// commitsTwice leaves one commit of the agent's own, and one to be made for it.
	commitsTwice = "git add -A; git commit -qsm '" + armed + "'; echo more > more.txt"
)

func TestTheAgentsMessagesAreDisarmed(t *testing.T) {
	const key = "dummy-key-of-the-agent"
	s := begin(t, nil)
	s.Env = append(s.Env, "AGENT_API_KEY="+key)
	head := s.push("git commit -q --allow-empty -m 'feat(api): ``` list the orders'")
	s.Agent.Script(script{Shell: `git add -A; git commit -qm "Use $AGENT_API_KEY"; touch own.txt; ` + commitsTwice, Message: "Keep " + key + "\n\nCloses GH-3"})
	s.Comment("Close the file.")
	s.Tick()
	s.Equal(s.pushed(head, "%B"), []string{"Use [redacted]", disarmed, "Keep [redacted]\n\nrefs GH-3"})
	s.Contains(s.Agent.Calls()[0].Prompt, "commit_message", "````text\nfeat(api): ``` list the orders\n")
}

func TestCommitsThatTheAgentMayHavePushedStay(t *testing.T) {
	s := begin(t, keys{"agent.github_access": true, "agent.commit.signoff": "always"})
	s.Agent.Script(script{Shell: "git add -A; git commit -qm 'Fixes #9'; git push -q '" + s.PR.GitDir() + "' HEAD:pr-1; touch more.txt", Message: "Add more"})
	s.Comment("Close the file.")
	s.Tick()
	s.Equal(s.pushed(s.head, "%B"), []string{"Fixes #9", "Add more\n\nSigned-off-by: me <me@example.com>"})
}

func TestSigningOff(t *testing.T) {
	const signoff, commit = "\nSigned-off-by: me <me@example.com>", "git commit -q --allow-empty -m Work"
	for name, c := range map[string]struct{ policy, user, want string }{
		"not the user's habit": {"auto", commit + "; GIT_AUTHOR_EMAIL=b@example.com GIT_COMMITTER_EMAIL=b@example.com " + commit + " -s", ""},
		"their recent commits": {"auto", commit + " -s; " + commit, signoff},
		"their configuration":  {"auto", commit + "; git config --global format.signOff yes", signoff},
		"always":               {"always", commit, signoff},
		"never":                {"never", commit + " -s; git config --global format.signOff yes", ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t, keys{"agent.commit.signoff": c.policy})
			head := s.push(c.user)
			s.Agent.Script(script{Message: "Close the file\n\nRefs: ABC-1" + signoff})
			s.Comment("Close the file.")
			s.Tick()
			s.Equal(s.pushed(head, "%B"), []string{"Close the file\n\nRefs: ABC-1" + c.want})
		})
	}
}

// atWork makes a key, and returns the policy that commits to acme's repositories with it.
func (s story) atWork(more keys) keys {
	if _, err := exec.LookPath("ssh-keygen"); err != nil {
		s.T.Skip("ssh-keygen is not on PATH")
	}
	s.sh(`ssh-keygen -q -t ed25519 -N '' -f key; echo "me@acme.test $(cat key.pub)" > signers`)
	commit := keys{"name": "Me At Work", "email": "me@acme.test", "signing_key": filepath.Join(s.Dir, "key"), "signoff": "always"}
	return with(keys{"repos": []keys{{"repo": "acme/*", "agent": keys{"commit": commit}}}}, more)
}

// committedAtWork ends the story unless commitsTwice was pushed with the identity, key and sign-off of atWork.
func (s story) committedAtWork(since string) {
	s.T.Helper()
	const me = "Me At Work <me@acme.test>"
	s.Equal(s.pushed(since, "%an <%ae>, %cn <%ce>, %G?"), []string{me + ", " + me + ", G", me + ", " + me + ", G"})
	s.Equal(s.pushed(since, "%B"), []string{disarmed + "\n\nSigned-off-by: " + me, "Add more\n\nSigned-off-by: " + me})
}

func TestThePolicySaysWhoCommitsAlsoInAReplay(t *testing.T) {
	s := begin(t, nil)
	s.WriteFile(".gitconfig", "")
	s.Auto(s.atWork(keys{"agent.verify": []string{`test -z "$GIT_AUTHOR_NAME$(git config commit.gpgSign)"`}}))
	s.Comment("Close the file.")
	tick := s.MidRun(script{Shell: commitsTwice, Message: "Add more"})
	moved := s.PR.Push(files{"theirs.txt": "theirs\n"})
	s.Agent.Release()
	tick.Exit(0)
	s.committedAtWork(moved)
}

func TestTheOperatorSaysWhoCommitsOnAWorker(t *testing.T) {
	s, temporal := beginWithWorker(t, keys{
		"agent.commit.name": "Worker", "agent.commit.signing_key": "/no/such/key",
		"agent.verify": []string{"git log -1 | grep 'Signed-off-by: Me At Work'"},
	})
	s.Auto(s.atWork(temporal))
	s.Agent.Script(script{Shell: commitsTwice, Message: "Add more"})
	s.Comment("Close the file.")
	s.Tick()
	s.committedAtWork(s.head)
}

func TestAMergeIsCommittedAsThePolicySays(t *testing.T) {
	s := begin(t, nil)
	s.Auto(s.atWork(keys{"git_pr.conflicts.mode": "auto"}))
	s.PR.Push(files{"shared.txt": "ours\n"})
	s.Repo.PushBase(files{"shared.txt": "theirs\n"})
	s.Agent.Script(script{NoEdit: true, Shell: "echo both > shared.txt"})
	s.Tick()
	s.Equal(s.pushed(s.PR.Head()+"^@", "%ae %G? %B"), []string{"me@acme.test G Merge the base branch\n\nSigned-off-by: Me At Work <me@acme.test>"})
}

func TestDoctorSaysWhoCommits(t *testing.T) {
	s := story{World: world.New(t)}
	s.WriteFile("work.inc", "[user]\nname = Me At Work\nemail = me@acme.test\nsigningKey = ~/key\n[commit]\ngpgSign\n")
	s.WriteFile("alias.inc", "[alias]\nst = status\n")
	s.sh(`git config --global includeIf.gitdir:~/work/.path work.inc; git config --global includeIf.gitdir:~/play/.path alias.inc`)
	out := s.Do("doctor", "--timeout", "80s")
	s.Contains(out, "me <me@example.com>, unsigned", `includeIf "gitdir:~/work/" does not apply`,
		`commit: {name: "Me At Work", email: "me@acme.test", signing_key: "~/key"}`)
	s.Lacks(out, "play")

	s.Policy(s.atWork(nil))
	s.WriteFile("home.inc", "[user]\nemail = me@home.test\n")
	s.sh(`git config --global includeIf.gitdir:~/.path '~/home.inc'`)
	out = s.Do("doctor", "--timeout", "80s")
	s.Contains(out, "me <me@home.test>, unsigned", "in acme/*, git version", "Me At Work <me@acme.test>, signed")
	s.Lacks(out, "includeIf")
}
