package questions

import (
	"encoding/json"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// peer is the server's end of one connection.
type peer struct {
	conn    net.Conn
	writing sync.Mutex
	// owed counts the questions whose reply is not sent yet.
	owed     atomic.Int64
	watching bool
}

// send closes a connection that does not take the message, which withdraws its questions.
func (p *peer) send(requestID json.RawMessage, r response) error {
	r.RequestID = requestID
	line, err := encode(r)
	if err != nil {
		return err
	}
	return p.write(line)
}

// listens reports whether the other end is still open. Writing nothing fails once it is not.
func (p *peer) listens() bool { return p.write(nil) == nil }

func (p *peer) write(data []byte) error {
	p.writing.Lock()
	defer p.writing.Unlock()
	err := p.conn.SetWriteDeadline(time.Now().Add(patience))
	if err == nil {
		_, err = p.conn.Write(data)
	}
	if err != nil {
		_ = p.conn.Close()
	}
	return err
}
