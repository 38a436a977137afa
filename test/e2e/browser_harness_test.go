//go:build browser

package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/hubward/hubward/internal/testkit/wait"
)

var screenshots = flag.String("screenshots", "", "a directory for a light and a dark picture of each view that the browser tests reach")

const desktopWidth, desktopHeight = 1440, 860

// tab is a page in a headless Chromium. Its methods fail the test, as does an exception in the page
// or anything that the content security policy had to block.
type tab struct {
	t   *testing.T
	ctx context.Context
}

// browse starts a browser, and opens the address that `hubward ui` prints for a kubeconfig.
func (f *fleet) browse(t *testing.T, kubeconfig string) *tab {
	t.Helper()
	p := newBrowser(t)
	p.do(chromedp.Navigate(f.signInAddress(kubeconfig)))
	return p
}

// newBrowser starts a browser with no cookies.
func newBrowser(t *testing.T) *tab {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.IgnoreCertErrors, chromedp.DisableGPU,
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true), chromedp.WSURLReadTimeout(wait.Patience))
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	return newTab(ctx, t)
}

// beside opens an address in another tab of the same browser.
func (p *tab) beside(address string) *tab {
	p.t.Helper()
	other := newTab(p.ctx, p.t)
	other.do(chromedp.Navigate(address))
	return other
}

func newTab(browser context.Context, t *testing.T) *tab {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(browser)
	var listening sync.WaitGroup
	t.Cleanup(func() { closeTab(); listening.Wait() })
	if err := chromedp.Do(ctx, chromedp.EmulateViewport(desktopWidth, desktopHeight)); err != nil {
		t.Fatalf("starting Chromium, which must be on the path: %v", err)
	}
	messages := chromedp.Console(ctx)
	listening.Go(func() {
		for message, err := range messages {
			if err == nil && (message.Type == chromedp.ConsoleException || strings.Contains(message.Text, "Content Security Policy")) {
				t.Errorf("the page's console has: %s", message.Text)
			}
		}
	})
	p := &tab{t: t, ctx: ctx}
	t.Cleanup(func() {
		if t.Failed() {
			text, _ := evaluate[string](p, "location.href + ' ' + document.body.innerText")
			t.Logf("the page at the end: %.2000s", text)
		}
	})
	return p
}

func (p *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, wait.Patience)
	defer cancel()
	must(p.t, chromedp.Do(ctx, steps...))
}

func evaluate[T any](p *tab, format string, args ...any) (T, error) {
	ctx, cancel := context.WithTimeout(p.ctx, wait.Patience)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...), chromedp.EvalAwaitPromise))
}

// open loads an address below /ui/.
func (p *tab) open(address string) {
	p.t.Helper()
	origin, err := evaluate[string](p, "location.origin")
	must(p.t, err)
	p.do(chromedp.Navigate(origin + "/ui/" + address))
}

// sees waits until what a selector finds has all the phrases in its visible text.
func (p *tab) sees(selector string, phrases ...string) {
	p.t.Helper()
	wait.For(p.t, fmt.Sprintf("%s to show %q", selector, phrases), func() error {
		text, err := evaluate[string](p, `[...document.querySelectorAll(%q)].map(e => e.innerText).join('\n')`, selector)
		if err == nil && text == "" {
			return errors.New("there is no such element")
		} else if err != nil {
			return err
		}
		return contains(text, phrases...)
	})
}

// holds waits until a JavaScript expression is true.
func (p *tab) holds(format string, args ...any) {
	p.t.Helper()
	wait.For(p.t, fmt.Sprintf(format, args...), func() error {
		truth, err := evaluate[bool](p, "Boolean("+format+")", args...)
		if err == nil && !truth {
			return errors.New("it is false")
		}
		return err
	})
}

// click uses the mouse on the first element that a selector finds with some text in it. It waits until a
// person could: the element is enabled, and nothing covers it, such as a dialog that is about to close.
func (p *tab) click(selector, text string) {
	p.t.Helper()
	var centre [2]float64
	wait.For(p.t, fmt.Sprintf("%s with %q", selector, text), func() (err error) {
		centre, err = evaluate[[2]float64](p, `{
			const found = [...document.querySelectorAll(%q)].find(e => e.innerText.includes(%q));
			found.scrollIntoView({block: 'nearest'});
			const box = found.getBoundingClientRect();
			const centre = [box.x + box.width / 2, box.y + box.height / 2], top = document.elementFromPoint(...centre);
			if (found.disabled || !found.contains(top)) throw new Error('it is disabled, or under ' + top?.tagName);
			centre;
		}`, selector, text)
		return err
	})
	p.do(chromedp.MouseClickXY(centre[0], centre[1]))
}

// confirm presses a button and then that of its dialog.
func (p *tab) confirm(button string) {
	p.t.Helper()
	p.click("main button", button)
	p.click("dialog [type=submit]", "")
}

func (p *tab) press(keys string) {
	p.t.Helper()
	p.do(chromedp.KeyEvent(keys))
}

// onAPhone makes the window a phone's, until what it returns is called.
func (p *tab) onAPhone() (back func()) {
	p.t.Helper()
	p.do(chromedp.EmulateViewport(390, 720))
	return func() { p.do(chromedp.EmulateViewport(desktopWidth, desktopHeight)) }
}

// inView waits until an element can be seen with no scrolling, on a page that does not scroll sideways.
func (p *tab) inView(selector string) {
	p.t.Helper()
	p.holds(`((found) => {
		const {left, right, top} = found.getBoundingClientRect();
		return right <= innerWidth && document.documentElement.scrollWidth <= innerWidth && found.contains(document.elementFromPoint(left + 8, top + 8));
	})(document.querySelector(%q))`, selector)
}

// chapter is part of a long test, and starts from what the one before has left.
type chapter struct {
	name string
	run  func(*fleet, *tab)
}

func (p *tab) story(f *fleet, chapters []chapter) {
	for _, chapter := range chapters {
		p.t.Log(chapter.name)
		chapter.run(f, p)
	}
}

// cell selects an app in the grid, when it is in some state.
func cell(app, cluster, state string) string {
	return fmt.Sprintf(`.grid a[aria-label="%s on %s: %s"]`, app, cluster, state)
}

func (p *tab) picture(name string) {
	p.t.Helper()
	if *screenshots == "" {
		return
	}
	must(p.t, os.MkdirAll(*screenshots, 0o750))
	for _, theme := range []string{"dark", "light"} {
		p.holds("document.documentElement.dataset.theme = %q", theme)
		image, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
		must(p.t, err)
		must(p.t, os.WriteFile(filepath.Join(*screenshots, name+"-"+theme+".png"), image, 0o600))
	}
}
