package agent

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/reviewloop/reviewloop/internal/home"
)

// loginFile says where a CLI stores an OAuth login.
type loginFile struct {
	name string
	// section holds the tokens, which a refresh replaces. A login without any is only copied in.
	section string
	tokens  []string
	// stamp leads to a time that a refresh moves on.
	stamp []string
	// others are logins to other services.
	others []string
}

// stampIn returns the table that holds the stamp, and its key there.
func (f loginFile) stampIn(login table) (table, string) {
	last := len(f.stamp) - 1
	for _, key := range f.stamp[:last] {
		login, _ = login[key].(table)
	}
	return login, f.stamp[last]
}

// refreshed is zero for a file without a login.
func (f loginFile) refreshed(login table) (at time.Time) {
	section, _ := login[f.section].(table)
	if token, _ := section[f.tokens[len(f.tokens)-1]].(string); token == "" {
		return at
	}
	holder, key := f.stampIn(login)
	switch stamp := holder[key].(type) {
	case float64:
		at = time.UnixMilli(int64(stamp))
	case string:
		at, _ = time.Parse(time.RFC3339Nano, stamp)
	}
	return at
}

// takeTokens changes nothing else in a login. Both must have been refreshed at some time.
func (f loginFile) takeTokens(login, newer table) {
	to, _ := login[f.section].(table)
	from, _ := newer[f.section].(table)
	for _, name := range f.tokens {
		if token, ok := from[name].(string); ok {
			to[name] = token
		}
	}
	to, key := f.stampIn(login)
	from, _ = f.stampIn(newer)
	to[key] = from[key]
}

// readLogin returns nil for a file that is missing or half written.
func readLogin(file *os.File, err error) (login table) {
	const limit = 1 << 20
	if err != nil {
		return nil
	}
	defer file.Close()
	if json.NewDecoder(io.LimitReader(file, limit)).Decode(&login) != nil {
		return nil
	}
	return login
}

func (c settingsCopy) copyLogin() error {
	login := readLogin(os.Open(filepath.Join(c.user, c.login.name)))
	if login == nil {
		return nil
	}
	for _, key := range c.login.others {
		delete(login, key)
	}
	return c.writeJSON(c.login.name, login)
}

// syncLogin gives the later tokens to the side that lacks them. A user who has logged out stays so.
func (c settingsCopy) syncLogin() error {
	if len(c.login.tokens) == 0 {
		return nil
	}
	path := filepath.Join(c.user, c.login.name)
	inside, outside := readLogin(c.open(c.login.name)), readLogin(os.Open(path))
	switch ours, users := c.login.refreshed(inside), c.login.refreshed(outside); {
	case inside == nil || users.IsZero() || ours.Equal(users):
		return nil
	case users.After(ours):
		return c.copyLogin()
	}
	c.login.takeTokens(outside, inside)
	data, err := json.Marshal(outside)
	if err != nil {
		return err
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return err
	}
	return home.WriteFile(path, data, 0o600)
}
