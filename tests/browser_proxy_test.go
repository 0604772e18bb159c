package tests

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// unreliableLink stands between a browser and a server, and loses what it is told to.
type unreliableLink struct {
	// url ends in a slash.
	url                         string
	losesRequests, losesReplies atomic.Bool
	held                        sync.RWMutex
}

func unreliable(t *testing.T, server string) *unreliableLink {
	target, err := url.Parse(server)
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport = &http.Transport{DisableKeepAlives: true}
	link := &unreliableLink{}
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		link.held.RLock()
		defer link.held.RUnlock()
		switch {
		case link.losesRequests.Load():
			panic(http.ErrAbortHandler)
		case link.losesReplies.Load():
			proxy.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		proxy.ServeHTTP(w, r)
	}))
	// A browser sends a request again by itself if a connection that it reused breaks.
	front.Config.SetKeepAlivesEnabled(false)
	front.Start()
	t.Cleanup(front.Close)
	link.url = front.URL + "/"
	return link
}

// dropRequests keeps requests from the server.
func (l *unreliableLink) dropRequests() { l.losesRequests.Store(true) }

// dropReplies lets the server act on requests, and keeps its replies from the browser.
func (l *unreliableLink) dropReplies() { l.losesReplies.Store(true) }

// holdRequests makes requests wait until they are released.
func (l *unreliableLink) holdRequests(t *testing.T) (release func()) {
	l.held.Lock()
	release = sync.OnceFunc(l.held.Unlock)
	t.Cleanup(release)
	return release
}

func (l *unreliableLink) mend() {
	l.losesRequests.Store(false)
	l.losesReplies.Store(false)
}
