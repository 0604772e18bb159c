package tests

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnAnswerThatBreaksOffIsShownAsALostServer(t *testing.T) {
	t.Parallel()
	b := openTab(t)
	target, err := url.Parse(serve(t).url(""))
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/status") {
			breakOff.fault(w, r)
		} else {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(front.Close)
	b.visit(front.URL + "/#/cases/any")
	b.sees("The server cannot be reached")
}

func TestThePagesBehindAProxyAndFromAnotherSite(t *testing.T) {
	t.Parallel()
	b, running := openTab(t), serve(t, "POSTMORTEM_ALLOWED_HOST=public.example", "POSTMORTEM_STORE=memory")
	target, _ := url.Parse(running.url(""))
	slow := make(chan struct{})
	proxy := httptest.NewServer(http.StripPrefix("/under", &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			if r.SetURL(target); r.In.URL.Path == "/v1/tasks" {
				<-slow
			} else if r.In.Header.Get("Origin") != "" {
				r.Out.Header.Set("Origin", "https://public.example")
			}
		},
		Transport: &http.Transport{DisableKeepAlives: true},
	}))
	defer proxy.Close()
	b.visit(proxy.URL + "/under/")
	b.until(`document.querySelector(".loading") !== null`)
	b.look("loading")
	close(slow)
	b.press("Start")
	b.sees("CASE breach_easy")
	b.visit(proxy.URL + "/under/#/runs/none")
	b.sees("could not be loaded", "such run")
	b.look("failed")

	b.visit(strings.Replace(running.url(""), "127.0.0.1", "rebound.test", 1))
	b.sees("--allowed-host")
	assert.Equal(t, "refused", b.eval(`new Promise(end => Object.assign(new WebSocket(%s), {onopen: () => end("open"), onerror: () => end("refused")}))`, "ws://"+running.http[0]+"/ws"))
}

func TestAnErrorNamesItsFieldByItsLabelAndIsInSight(t *testing.T) {
	t.Parallel()
	inEachBrowser(t, func(t *testing.T, b *tab) {
		b.resize(phoneWidth)
		b.visit(serve(t).url("#/play"))
		b.enter("seed", "9999999999999999999")
		b.eval(`scrollTo(0, 0)`)
		b.eval(`document.querySelector("form").requestSubmit()`)
		b.inSight("Seed must be a whole number, at most 9223372036854775807")
		b.look("error")
	})
}

func TestAFieldThatIsRefusedSaysWhatItWants(t *testing.T) {
	t.Parallel()
	inEachBrowser(t, func(t *testing.T, b *tab) {
		running := serve(t)
		b.visit(running.url("#/token"))
		b.enter("token", "two wörds")
		b.key(keyEnter)
		b.sees("Token must be one word of ASCII letters, digits and punctuation.")
		b.look("token-refused")
		for _, seed := range []string{"abc", "-1"} {
			b.visit(running.url("#/play"))
			b.enter("seed", seed)
			b.press("Start")
			b.sees("Seed must be a whole number, 0 or more.")
		}
		b.enter("seed", " 007 ")
		b.press("Start")
		b.sees("breach_easy, seed 7")
		b.spell("read", "path", "/site/hosts.txt", "offset", "1e30")
		b.press("Go")
		b.sees("Offset must be a whole number")
	})
}

func TestSavingATokenStaysOnOurPages(t *testing.T) {
	t.Parallel()
	b, running := openTab(t), serve(t, "GRADER_TOKEN="+graderToken, "POSTMORTEM_STORE=memory")
	b.visit(running.url("#/token"))
	b.enter("token", graderToken)
	b.key(keyEnter)
	b.sees("The main tasks")
	b.press("Runs")
	b.sees("No scored runs yet")
	b.press("Token")
	b.press("Use this token")
	b.sees("No scored runs yet")
}

func TestAnAddressThatIsNotFoundLeadsBackToItsList(t *testing.T) {
	t.Parallel()
	b, running := openTab(t), serve(t, "POSTMORTEM_STORE=memory")
	for _, address := range []string{"#/runs/file-99", "#/runs/a/b/c/d/e", "#/runs/%"} {
		b.visit(running.url(address))
		b.press("Go to the runs")
		b.sees("No scored runs yet")
	}
	b.visit(running.url("#/runs/"))
	b.sees("No scored runs yet")
}

func TestADoubleClickHasOneEffectHoweverFastTheFirstEnds(t *testing.T) {
	t.Parallel()
	inEachBrowser(t, func(t *testing.T, b *tab) {
		b.visit(serve(t).url("#/token"))
		b.sees("Use this token")
		// These controls act at once, so nothing is busy when the second click comes.
		b.eval(`import("./static/dom.js").then(({button, fill, h}) => {
			window.effects = [];
			const place = h("div", {}, button("Swap", () => fill(place, button("Undo it", () => effects.push("undone")))));
			const send = h("form", {onsubmit: (event) => (event.preventDefault(), effects.push("sent"))}, h("button", {}, "Send"));
			fill(document.querySelector("main"), send, place, button("Next", () => effects.push("next")));
		})`)
		b.doubleClick("Send")
		b.doubleClick("Swap")
		b.doubleClick("Next")
		assert.Equal(t, []any{"sent", "next", "next"}, b.eval("effects"))
		b.click("Send")
		b.click("Undo it")
		assert.Equal(t, []any{"sent", "next", "next", "sent", "undone"}, b.eval("effects"))
	})
}

func TestPollingRestsInAHiddenTabAndEndsWhenTheTokenIsRefused(t *testing.T) {
	t.Parallel()
	b := openTab(t)
	b.visit(serve(t, "POSTMORTEM_STORE=memory").url(""))
	assert.Equal(t, []any{"shown", "asked", "failed 503", "asked", "asked", "failed 401"}, b.eval(`import("./static/api.js").then(async api => {
		const events = [], statuses = [503, 503, 401];
		let looks = 0;
		const show = () => (events.push("shown"), document.dispatchEvent(new Event("visibilitychange")));
		Object.defineProperty(document, "hidden", {get: () => looks++ === 0 && !!setTimeout(show)});
		const update = () => (events.push("asked"), Promise.reject(new api.Refusal(statuses[0], String(statuses.shift()))));
		await api.poll(new AbortController().signal, {update, interval: () => 0, failed: error => events.push("failed " + error.status)});
		return events;
	})`))
}

func TestAPageRecoversOnceTheServerCanBeReachedAgain(t *testing.T) {
	t.Parallel()
	b, link := openTab(t), unreliable(t, serve(t, "POSTMORTEM_STORE=memory").url(""))
	b.visit(link.url + "#/play")
	b.sees("Seed")
	link.dropRequests()
	b.press("Runs")
	b.inSight("The server cannot be reached")
	link.mend()
	b.press("Try again")
	b.sees("No scored runs yet")
	b.duplicate().sees("No scored runs yet")
}
