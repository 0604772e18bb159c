package gateway

import (
	"io"
	"net/http"
	"strings"

	"google.golang.org/grpc/codes"
)

const sessionHeader = "Mcp-Session-Id"

// serveMCP speaks MCP's streamable HTTP without its optional event stream, and OpenEnv's WebSocket.
func (p *sessions) serveMCP(w http.ResponseWriter, r *http.Request) {
	sender, known := p.identify(w, r)
	if !known {
		return
	}
	if strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
		p.serveMCPSocket(w, r, sender)
		return
	}
	x := &exchange{pool: p, sender: sender, world: r.URL.Query(), version: r.Header.Get(versionHeader)}
	if id := r.Header.Get(sessionHeader); id != "" {
		var err error
		if x.session, err = p.find(sender, id); err != nil {
			writeJSON(w, http.StatusNotFound, encode(newReply(nil, nil, newRPCError(invalidRequest, err.Error()))))
			return
		}
	}

	switch {
	case r.Method == http.MethodPost:
		x.servePost(w, r)
	case r.Method == http.MethodDelete && x.session != nil:
		x.serveDelete(w)
	default:
		w.Header().Set("Allow", "POST, DELETE")
		writeError(w, r, http.StatusMethodNotAllowed, codes.Unimplemented, http.StatusText(http.StatusMethodNotAllowed))
	}
}

func (x *exchange) serveDelete(w http.ResponseWriter) {
	if err := checkVersions(x.version); err != nil {
		writeJSON(w, http.StatusBadRequest, encode(newReply(nil, nil, err)))
		return
	}
	x.session.end(errClosed)
	w.WriteHeader(http.StatusNoContent)
}

func (x *exchange) servePost(w http.ResponseWriter, r *http.Request) {
	message, err := io.ReadAll(r.Body)
	if err != nil {
		writeValue(w, newReply(nil, nil, newRPCError(parseError, "the request's body was cut short")))
		return
	}
	reply := x.answer(message)
	if reply == nil {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	if reply.refusesVersion() {
		writeJSON(w, http.StatusBadRequest, encode(reply))
		return
	}
	if x.session != nil && x.session.ctx.Err() == nil {
		w.Header().Set(sessionHeader, x.session.id)
	}
	text := encode(reply)
	defer x.pool.limits.hold(x.sender.ctx, len(text)).Release()
	writeJSON(w, http.StatusOK, text)
}

func (p *sessions) serveMCPSocket(w http.ResponseWriter, r *http.Request, sender *visitor) {
	world := r.URL.Query()
	p.serveSocket(w, r, sender, protocol{
		answer: func(s *session, message []byte) (any, bool) {
			x := &exchange{pool: p, sender: sender, session: s, onSocket: true, world: world}
			// This socket has no reset message, so it plays the world that its URL names.
			if _, err := x.ensureEpisode(); err != nil {
				return newReply(nil, nil, err), true
			}
			if reply := x.answer(message); reply != nil {
				return reply, false
			}
			return nil, false
		},
		refuse: func(err error) any { return newReply(nil, nil, err) },
	})
}

// answerRPCOnSocket serves the "mcp" message of /ws, where even a notification gets a reply.
func answerRPCOnSocket(s *session, message []byte) *rpcReply {
	if reply := (&exchange{pool: s.pool, sender: s.owner, session: s, onSocket: true}).answer(message); reply != nil {
		return reply
	}
	return newReply(nil, map[string]any{}, nil)
}
