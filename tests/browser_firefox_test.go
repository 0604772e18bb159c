package tests

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/require"
)

// firefox drives a headless Firefox over WebDriver BiDi, which it speaks without a driver program.
type firefox struct {
	socket *websocket.Conn
	// page is the tab's browsing context.
	page   string
	lastID int
}

// No name resolves, so that Firefox reaches nothing but the test's servers.
const firefoxPreferences = `
user_pref("network.dns.disabled", true);
user_pref("network.proxy.type", 0);
user_pref("browser.download.folderList", 2);
user_pref("browser.download.dir", %q);
user_pref("browser.download.alwaysOpenPanel", false);
`

func startFirefox(t *testing.T, downloads string) driver {
	program, profile := findBrowser(t, "firefox"), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(profile, "user.js"), fmt.Appendf(nil, firefoxPreferences, downloads), 0o600))
	cmd := exec.Command(program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0")
	cmd.Env = []string{"HOME=" + profile, "PATH=" + os.Getenv("PATH")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		// Its child processes write to the profile too.
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
	})

	var server struct {
		Port int `json:"ws_port"`
	}
	require.Eventually(t, func() bool {
		text, _ := os.ReadFile(filepath.Join(profile, "WebDriverBiDiServer.json"))
		return json.Unmarshal(text, &server) == nil
	}, 3*time.Minute, 50*time.Millisecond, "Firefox never listened")
	socket, _, err := websocket.Dial(t.Context(), fmt.Sprintf("ws://127.0.0.1:%d/session", server.Port), nil) //nolint:bodyclose // the socket owns it
	require.NoError(t, err)
	t.Cleanup(func() { _ = socket.CloseNow() })
	socket.SetReadLimit(-1)

	f := &firefox{socket: socket}
	require.NoError(t, f.call("session.new", object{"capabilities": object{}}, nil))
	var tab struct{ Context string }
	require.NoError(t, f.call("browsingContext.create", object{"type": "tab"}, &tab))
	f.page = tab.Context
	return f
}

// call sends a command and reads its reply, which comes next since no events are subscribed to.
func (f *firefox) call(method string, params object, result any) error {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	f.lastID++
	if err := wsjson.Write(ctx, f.socket, object{"id": f.lastID, "method": method, "params": params}); err != nil {
		return err
	}
	reply := struct {
		Error, Message string
		Result         any
	}{Result: result}
	if err := wsjson.Read(ctx, f.socket, &reply); err != nil {
		return err
	}
	if reply.Error != "" {
		return fmt.Errorf("%s: %s: %s", method, reply.Error, reply.Message)
	}
	return nil
}

func (f *firefox) navigate(url string) error {
	return f.call("browsingContext.navigate", object{"context": f.page, "url": url, "wait": "complete"}, nil)
}

func (f *firefox) evaluate(script string) (value any, err error) {
	var reply struct {
		Result           struct{ Value string }
		ExceptionDetails *struct{ Text string }
	}
	asJSON := "Promise.resolve(" + script + ").then(value => JSON.stringify(value ?? null))"
	if err := f.call("script.evaluate", object{"expression": asJSON, "target": object{"context": f.page}, "awaitPromise": true}, &reply); err != nil {
		return nil, err
	}
	if reply.ExceptionDetails != nil {
		return nil, fmt.Errorf("the script threw %s", reply.ExceptionDetails.Text)
	}
	err = json.Unmarshal([]byte(reply.Result.Value), &value)
	return value, err
}

func (f *firefox) perform(device string, actions ...object) error {
	return f.call("input.performActions", object{"context": f.page, "actions": []object{{"type": device, "id": device, "actions": actions}}}, nil)
}

func (f *firefox) pressKey(key keyName) error {
	codes := map[keyName]string{
		keyEnter: "\uE006", keyTab: "\uE004", keyEscape: "\uE00C", keyHome: "\uE011", keyEnd: "\uE010",
		keyUp: "\uE013", keyDown: "\uE015", keyLeft: "\uE012", keyRight: "\uE014",
	}
	return f.perform("key", object{"type": "keyDown", "value": codes[key]}, object{"type": "keyUp", "value": codes[key]})
}

func (f *firefox) clickAt(x, y float64, times int) error {
	// Moving the mouse away ends any earlier run of clicks.
	actions := []object{{"type": "pointerMove", "x": 0, "y": 0}, {"type": "pointerMove", "x": int(x), "y": int(y)}}
	for range times {
		actions = append(actions, object{"type": "pointerDown", "button": 0}, object{"type": "pointerUp", "button": 0})
	}
	return f.perform("pointer", actions...)
}

func (f *firefox) resize(width, height int64) error {
	return f.call("browsingContext.setViewport", object{"context": f.page, "viewport": object{"width": width, "height": height}}, nil)
}

func (f *firefox) screenshots() (map[string][]byte, error) {
	var picture struct{ Data []byte }
	err := f.call("browsingContext.captureScreenshot", object{"context": f.page, "origin": "document"}, &picture)
	return map[string][]byte{"firefox": picture.Data}, err
}
