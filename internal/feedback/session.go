package feedback

import "maps"

// Session is a conversation that an agent can resume. The JSON names are a storage format.
type Session struct {
	ID string `json:"id"`
	// Kind is that of the agent that held it. It is empty if an older release stored it.
	Kind string `json:"kind,omitempty"`
}

// SessionOf returns the id of the session that the named agent may resume, or "". One of another kind is of no use to it.
func (r Run) SessionOf(agent, kind string) string {
	if session := r.Sessions[agent]; session.Kind == "" || session.Kind == kind {
		return session.ID
	}
	return ""
}

// KeepSession replaces the named agent's session.
func (r *Run) KeepSession(agent string, session Session) {
	sessions := map[string]Session{} // Copies of the run share the old map.
	maps.Copy(sessions, r.Sessions)
	sessions[agent], r.Sessions = session, sessions
}
