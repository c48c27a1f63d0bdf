package egress

import (
	"bufio"
	"io"
	"net"
)

// bufferedConn keeps the bytes that were read along with an HTTP header.
type bufferedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c bufferedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

func (c bufferedConn) CloseWrite() error { return closeWrite(c.Conn) }

func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}

// splice copies both ways until both have ended, and closes the connections.
// One side may finish writing and still wait for its answer.
func splice(a, b net.Conn) {
	closeBoth := func() { a.Close(); b.Close() }
	defer closeBoth()
	pour := func(to, from net.Conn) {
		if _, err := io.Copy(to, from); err != nil {
			closeBoth()
		}
		_ = closeWrite(to) // The other direction notices a broken connection.
	}
	done := make(chan struct{})
	go func() { pour(a, b); close(done) }()
	pour(b, a)
	<-done
}
