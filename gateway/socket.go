package gateway

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/coder/websocket"

	"github.com/postmortem/postmortem/internal/serving/inflight"
	"github.com/postmortem/postmortem/internal/serving/rpc"
)

// maxMessageBytes leaves room for what is added on the way, so that the server never finds a
// message too large, which would read like a full server.
const maxMessageBytes = rpc.MaxRequestBytes - 256

// refusalWait is how long a refused socket gets to send the request that the refusal answers.
const refusalWait = 2 * time.Second

var (
	errFrameTooLarge = errors.New("the message is over the limit of 1 MiB")
	errRevoked       = errors.New("the token is unknown or revoked")
	errBinaryFrame   = errors.New("messages must be text frames")
)

// protocol is what is spoken on a WebSocket: one reply, at most, to each message.
type protocol struct {
	// answer gives a nil reply for none, and says whether the socket ends after it.
	answer func(s *session, message []byte) (reply any, last bool)
	// refuse explains a message that was not read, or a session that was not granted.
	refuse func(err error) any
}

// serveSocket gives the socket a session of its own, or the one that ?session_id= names.
func (p *sessions) serveSocket(w http.ResponseWriter, r *http.Request, sender *visitor, speak protocol) {
	p.mu.Lock()
	if p.closing {
		p.mu.Unlock()
		http.Error(w, errShuttingDown.Error(), http.StatusServiceUnavailable)
		return
	}
	p.sockets.Add(1)
	p.mu.Unlock()
	defer p.sockets.Done()

	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true}) // sites.protect has checked the origin
	if err != nil {
		return // Accept has answered
	}
	defer conn.CloseNow()                                               //nolint:errcheck // it is closed either way
	defer context.AfterFunc(p.cutOff, func() { _ = conn.CloseNow() })() // a peer that does not answer a close
	conn.SetReadLimit(maxDiscardBytes)

	s, release, err := p.grant(sender, r.URL.Query().Get("session_id"))
	if err != nil {
		refuseSocket(conn, speak.refuse(err))
		return
	}
	// Reads and writes take no context, which would cost each a registration. The session's
	// expiry bounds them instead.
	stop := context.AfterFunc(s.ctx, func() { _ = conn.Close(websocket.StatusGoingAway, context.Cause(s.ctx).Error()) })
	func() {
		defer release() // before the closing handshake, so that a client that has closed can reconnect at once
		defer stop()
		converse(conn, s, speak)
	}()
	_ = conn.Close(websocket.StatusNormalClosure, "")
}

func (p *sessions) grant(to *visitor, id string) (s *session, release func(), err error) {
	if id == "" {
		s, err = p.open(to)
		return s, func() { s.end(errClosed) }, err
	}
	if s, err = p.find(to, id); err != nil {
		return nil, nil, err
	}
	release, err = s.attach()
	return s, release, err
}

// refuseSocket waits for a request first: a client that has sent none sees only the close.
func refuseSocket(conn *websocket.Conn, refusal any) {
	asked := make(chan struct{})
	go func() {
		defer close(asked)
		_, _ = readMessage(conn, func() error { return errFrameTooLarge })
	}()
	select {
	case <-asked:
	case <-time.After(refusalWait):
	}
	ctx, cancel := context.WithTimeout(context.Background(), refusalWait)
	defer cancel()
	_ = conn.Write(ctx, websocket.MessageText, encode(refusal))
	_ = conn.Close(websocket.StatusNormalClosure, "")
}

// converse reads again as soon as it has answered, which is also what answers pings.
func converse(conn *websocket.Conn, s *session, speak protocol) {
	for answerOne(conn, s, speak) {
	}
}

func answerOne(conn *websocket.Conn, s *session, speak protocol) (goOn bool) {
	var (
		claim *inflight.Claim
		reply any
		last  bool
	)
	defer func() { claim.Release() }()
	message, err := readMessage(conn, func() (err error) {
		claim, err = s.pool.limits.claim(s.ctx, requestCopies*maxMessageBytes)
		return err
	})
	if claim != nil && err == nil {
		if refusal := admitItems(claim, "", message); refusal != nil {
			err = unreadError{refusal}
		}
	}
	_, isRefusal := errors.AsType[unreadError](err)
	switch {
	case err == nil && s.revoked():
		reply, last = speak.refuse(errRevoked), true
	case err == nil:
		reply, last = speak.answer(s, message)
	case isRefusal:
		reply, last = speak.refuse(errors.Unwrap(err)), errors.Is(err, errBinaryFrame)
	default:
		return false
	}
	if reply == nil {
		return !last
	}
	text := encode(reply)
	defer s.pool.limits.hold(s.ctx, len(text)).Release()
	return conn.Write(context.Background(), websocket.MessageText, text) == nil && !last
}

// unreadError says why a message was passed over. The socket still works.
type unreadError struct{ error }

func (e unreadError) Unwrap() error { return e.error }

// readMessage calls admitLarge before it keeps more than the start of a message.
func readMessage(conn *websocket.Conn, admitLarge func() error) ([]byte, error) {
	kind, reader, err := conn.Reader(context.Background())
	if err != nil {
		return nil, err
	}
	passOver := func(why error) ([]byte, error) {
		_, err := io.Copy(io.Discard, reader)
		return nil, cmp.Or[error](err, unreadError{why})
	}
	var message bytes.Buffer
	if _, err := message.ReadFrom(io.LimitReader(reader, smallMessageBytes+1)); err != nil {
		return nil, err
	}
	if message.Len() > smallMessageBytes {
		if err := admitLarge(); err != nil {
			return passOver(err)
		}
		if _, err := message.ReadFrom(io.LimitReader(reader, maxMessageBytes-smallMessageBytes)); err != nil {
			return nil, err
		}
	}
	switch {
	case message.Len() > maxMessageBytes:
		return passOver(errFrameTooLarge)
	case kind != websocket.MessageText:
		return nil, unreadError{errBinaryFrame}
	}
	return message.Bytes(), nil
}
