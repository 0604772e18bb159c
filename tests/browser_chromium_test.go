package tests

import (
	"context"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"
)

// chromium drives a headless Chromium over the DevTools protocol.
type chromium struct{ ctx context.Context }

func startChromium(t *testing.T, downloads string) driver {
	// No name resolves but rebound.test, which does as a rebinding attack would make it.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(findBrowser(t, "chromium")), chromedp.NoSandbox,
		chromedp.Flag("host-resolver-rules", "MAP rebound.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true))
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	c := chromium{ctx}
	require.NoError(t, c.navigate("about:blank"))
	_, err := chromedp.CallBrowser(ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: downloads})
	require.NoError(t, err)
	return c
}

func (c chromium) navigate(url string) error { return chromedp.Do(c.ctx, chromedp.Navigate(url)) }

func (c chromium) evaluate(script string) (any, error) {
	return chromedp.Run(c.ctx, chromedp.Evaluate[any](script, chromedp.EvalAwaitPromise))
}

func (c chromium) pressKey(key keyName) error {
	codes := map[keyName]string{
		keyEnter: kb.Enter, keyTab: kb.Tab, keyEscape: kb.Escape, keyHome: kb.Home, keyEnd: kb.End,
		keyUp: kb.ArrowUp, keyDown: kb.ArrowDown, keyLeft: kb.ArrowLeft, keyRight: kb.ArrowRight,
	}
	return chromedp.Do(c.ctx, chromedp.KeyEvent(codes[key]))
}

func (c chromium) clickAt(x, y float64, times int) error {
	for count := 1; count <= times; count++ {
		if err := chromedp.Do(c.ctx, chromedp.MouseClickXY(x, y, chromedp.ClickCount(count))); err != nil {
			return err
		}
	}
	return nil
}

func (c chromium) resize(width, height int64) error {
	return chromedp.Do(c.ctx, chromedp.EmulateViewport(width, height))
}

func (c chromium) screenshots() (map[string][]byte, error) {
	pictures := map[string][]byte{}
	for _, scheme := range []string{"dark", "light"} {
		media := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}
		if _, err := chromedp.Call(c.ctx, emulation.SetEmulatedMedia, media); err != nil {
			return nil, err
		}
		picture, err := chromedp.Run(c.ctx, chromedp.FullScreenshot(100))
		if err != nil {
			return nil, err
		}
		pictures[scheme] = picture
	}
	return pictures, nil
}
