package tests

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// driver is what the tests need of a browser.
type driver interface {
	navigate(url string) error
	// evaluate gives the value of an expression, or of the promise that it gives.
	evaluate(script string) (any, error)
	pressKey(key keyName) error
	// clickAt double-clicks if times is 2.
	clickAt(x, y float64, times int) error
	resize(width, height int64) error
	// screenshots gives pictures of the whole page, by the name of their colour scheme or browser.
	screenshots() (map[string][]byte, error)
}

type keyName int

const (
	keyEnter keyName = iota
	keyTab
	keyEscape
	keyHome
	keyEnd
	keyUp
	keyDown
	keyLeft
	keyRight
)

const phoneWidth, desktopWidth, screenHeight = 390, 1280, 800

type startBrowser func(t *testing.T, downloads string) driver

// tab is a headless browser, worked as a person would work it.
type tab struct {
	*testing.T
	driver    driver
	start     startBrowser
	downloads string
}

func openTab(t *testing.T) *tab { return openTabIn(t, startChromium) }

func openTabIn(t *testing.T, start startBrowser) *tab {
	b := &tab{T: t, start: start, downloads: t.TempDir()}
	b.driver = start(t, b.downloads)
	b.resize(desktopWidth)
	return b
}

// inEachBrowser runs a flow in Chromium and in Firefox.
func inEachBrowser(t *testing.T, flow func(t *testing.T, b *tab)) {
	for name, start := range map[string]startBrowser{"chromium": startChromium, "firefox": startFirefox} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			flow(t, openTabIn(t, start))
		})
	}
}

func findBrowser(t *testing.T, name string) string {
	program, err := exec.LookPath(name)
	if err != nil && os.Getenv("CI") == "" {
		t.Skip(name + " is not installed")
	}
	require.NoError(t, err)
	return program
}

// eval gives a script's value, or false for none. Each %s in it takes an argument, as JSON.
func (b *tab) eval(script string, args ...any) any {
	b.Helper()
	args = slices.Clone(args)
	for i, arg := range args {
		args[i], _ = json.Marshal(arg)
	}
	value, err := b.driver.evaluate(fmt.Sprintf("("+script+") ?? false", args...))
	require.NoError(b, err, script)
	return value
}

// visit loads a page anew, agrees to what it asks, and notes its errors.
func (b *tab) visit(url string) {
	b.Helper()
	require.NoError(b, b.driver.navigate("about:blank"))
	require.NoError(b, b.driver.navigate(url))
	b.eval(`(window.confirm = () => true, window.faults = [], ["error", "unhandledrejection", "securitypolicyviolation"].forEach(
		kind => addEventListener(kind, e => faults.push(kind + " " + (e.message ?? e.reason?.stack ?? e.violatedDirective)))))`)
}

func (b *tab) until(script string, args ...any) {
	b.Helper()
	for deadline := time.Now().Add(time.Minute); b.eval(script, args...) != true; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			require.FailNow(b, "the page never got there", "%s %v\n%.3000s\n%v", script, args, b.text(), b.eval("window.faults"))
		}
	}
}

func (b *tab) text() string { return b.eval("document.body?.innerText ?? ''").(string) }

func (b *tab) sees(texts ...string) {
	b.Helper()
	for _, text := range texts {
		b.until("document.body?.innerText.includes(%s)", text)
	}
}

const controlWithText = `[...document.querySelectorAll("a, button, summary")].find(
	e => (e.ariaLabel ?? e.textContent).includes(%s) && e.checkVisibility() && !e.closest("[aria-busy]"))`

// press reaches the first control with a text, and presses Enter on it.
func (b *tab) press(text string) {
	b.Helper()
	b.until(`(control => (control?.focus(), control === document.activeElement && control.tabIndex >= 0))(`+controlWithText+`)`, text)
	b.key(keyEnter)
}

// enter puts a value in a named field.
func (b *tab) enter(name, value string) {
	b.Helper()
	b.until(`(field => field && (field.focus(), field.value = %s, ["input", "change"].every(kind => field.dispatchEvent(new Event(kind)))))(
		document.querySelector("[name=" + %s + "]:enabled"))`, value, name)
}

func (b *tab) key(key keyName) {
	b.Helper()
	require.NoError(b, b.driver.pressKey(key))
}

// click clicks the first control with a text.
func (b *tab) click(text string) {
	b.Helper()
	b.clickTimes(text, 1)
}

func (b *tab) doubleClick(text string) {
	b.Helper()
	b.clickTimes(text, 2)
}

func (b *tab) clickTimes(text string, times int) {
	b.Helper()
	b.until(`(control => !!control && (
		control.scrollIntoView({block: "nearest"}),
		(box => window.aim = [box.x + box.width / 2, box.y + box.height / 2])(control.getClientRects()[0]),
		control.contains(document.elementFromPoint(...aim))))(`+controlWithText+`)`, text)
	aim := list(b.eval("aim"))
	require.NoError(b, b.driver.clickAt(aim[0].(float64), aim[1].(float64), times))
}

func (b *tab) reload() {
	b.Helper()
	b.visit(b.eval("location.href").(string))
}

// duplicate opens a second copy of the tab, which starts with what this one has stored.
func (b *tab) duplicate() *tab {
	b.Helper()
	address := b.eval("location.href").(string)
	second := openTabIn(b.T, b.start)
	second.visit(address)
	second.eval(`Object.entries(%s).forEach(([name, value]) => sessionStorage.setItem(name, value))`, b.eval("{...sessionStorage}"))
	second.visit(address)
	return second
}

func (b *tab) resize(width int64) {
	b.Helper()
	require.NoError(b, b.driver.resize(width, screenHeight))
	b.until("innerWidth === %s", width)
}

// inSight checks that each text can be read on a phone, with no scrolling by the reader.
func (b *tab) inSight(texts ...string) {
	b.Helper()
	wasWide := b.eval("innerWidth") != float64(phoneWidth)
	b.resize(phoneWidth)
	for _, text := range texts {
		b.until(isInSight, text)
	}
	if wasWide {
		b.resize(desktopWidth)
	}
}

// isInSight looks for the innermost elements with a text, and asks what is drawn at both ends of their first line.
const isInSight = `(text => [...document.querySelectorAll("main *")]
	.filter(e => e.textContent.includes(text) && ![...e.children].some(child => child.textContent.includes(text)))
	.some(e => {
		const range = new Range();
		range.selectNodeContents(e);
		const [line] = range.getClientRects();
		return !!line && [line.left + 1, line.right - 1].every(x => e.contains(document.elementFromPoint(x, line.top + line.height / 2)));
	}))(%s)`

// look checks a page at both widths. With POSTMORTEM_SCREENSHOTS it saves each, light and dark.
func (b *tab) look(name string) {
	b.Helper()
	for _, width := range []int64{phoneWidth, desktopWidth} {
		b.resize(width)
		assert.Equal(b, true, b.eval("document.documentElement.scrollWidth <= innerWidth"), "%s is too wide for %d", name, width)
		b.saveScreenshots(fmt.Sprintf("%s-%d", name, width))
	}
	assert.Empty(b, b.eval("window.faults"), name)
	assert.Equal(b, true, b.eval(`document.querySelector("main img, main script, main iframe") === null`), "markup got into "+name)
	assert.Empty(b, b.eval(`[...document.querySelectorAll("input, select, textarea")].filter(e => !e.labels.length).map(e => e.name)`), "fields need labels")
	assert.Empty(b, b.eval(`[...document.querySelectorAll("[pattern]:not([title])")].map(e => e.name)`), "a pattern needs a title that says what it wants")
}

func (b *tab) saveScreenshots(name string) {
	b.Helper()
	folder := os.Getenv("POSTMORTEM_SCREENSHOTS")
	if folder == "" {
		return
	}
	pictures, err := b.driver.screenshots()
	require.NoError(b, err)
	for kind, picture := range pictures {
		require.NoError(b, os.WriteFile(filepath.Join(folder, name+"-"+kind+".png"), picture, 0o600))
	}
}

const markup = `<img src=x onerror=alert(1)><script>alert(1)</script>`

func (p process) url(rest string) string {
	return "http://" + p.http[0] + "/" + strings.TrimPrefix(rest, "/")
}
