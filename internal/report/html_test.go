package report

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/testkit/needs"
)

type browser struct {
	*testing.T
	ctx context.Context
}

func startBrowser(t *testing.T) context.Context {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(needs.Program(t, "chromium")),
		chromedp.DisableGPU, chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"), chromedp.WindowSize(1200, 900), chromedp.WSURLReadTimeout(2*time.Minute))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	require.NoError(t, chromedp.Do(ctx))
	return ctx
}

func (b browser) open(s *sample) browser {
	b.Helper()
	require.NoError(b, chromedp.Do(b.ctx, chromedp.Navigate("file://"+filepath.Join(save(b.T, s), HTMLFile))))
	return b
}

func (b browser) press(keys string) {
	b.Helper()
	require.NoError(b, chromedp.Do(b.ctx, chromedp.KeyEvent(keys)))
}

func evaluate[T any](b browser, script string) T {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script))
	require.NoError(b, err)
	return value
}

func (b browser) visible(selector string) int {
	b.Helper()
	return evaluate[int](b, fmt.Sprintf(`[...document.querySelectorAll(%q)].filter((e) => e.checkVisibility()).length`, selector))
}

// lowestContrast is the WCAG ratio of the page's least readable text.
const lowestContrast = `(() => {
  const luminance = (colour) => colour.match(/[\d.]+/g).slice(0, 3).map((c) => c / 255)
    .map((c) => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4)
    .reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
  const behind = (e) => (c => c === "rgba(0, 0, 0, 0)" ? behind(e.parentElement) : c)(getComputedStyle(e).backgroundColor);
  return Math.min(...[...document.querySelectorAll("body *")]
    .filter((e) => e.checkVisibility() && [...e.childNodes].some((n) => n.nodeType === Node.TEXT_NODE && n.data.trim()))
    .map((e) => luminance(getComputedStyle(e)[e.closest("svg") ? "fill" : "color"]) / luminance(behind(e)))
    .map((ratio) => Math.max(ratio, 1 / ratio)));
})()`

func TestHTMLInABrowser(t *testing.T) {
	ctx := startBrowser(t)

	t.Run("120 tools by keyboard", func(t *testing.T) {
		b := browser{t, ctx}.open(largeSample(120))
		focused := func(property string) string { return evaluate[string](b, "document.activeElement."+property) }
		assert.Equal(t, 120, b.visible("#matrix tbody tr"))

		b.press("/" + kb.Backspace + "tool_11") // chromedp types a key even if its keydown was cancelled
		assert.Equal(t, 10, b.visible("#matrix tbody tr"))
		b.press(kb.Tab)
		assert.Equal(t, "tool_111", focused("textContent"), "the tool that fails comes first")
		b.press(kb.End)
		assert.Equal(t, "tool_116", focused("textContent"))
		b.press(kb.Home + kb.ArrowDown + kb.ArrowUp + kb.ArrowRight + kb.ArrowRight)
		assert.Equal(t, "1 fail: mutation.once", focused("ariaLabel"))
		assert.Equal(t, "✕ 1", focused("textContent"), "a verdict shows without colour")
		assert.Equal(t, 1, evaluate[int](b, `[...document.querySelectorAll("#matrix *")].filter((e) => e.tabIndex >= 0).length`))

		b.press(kb.Enter)
		assert.Contains(t, focused("innerText"), "conform run --tool tool_111 --scenario reset")
		assert.True(t, evaluate[bool](b, `(({top}) => top >= 0 && top < innerHeight)(document.activeElement.getBoundingClientRect())`))
	})

	t.Run("every family fits a laptop", func(t *testing.T) {
		s := newSample("a_tool_with_a_rather_long_name_of_its_own")
		for _, c := range check.All() {
			s.add(c.ID, s.Tools[0].Name, "x", check.Fail, "")
		}
		b := browser{t, ctx}.open(s)
		assert.Zero(t, evaluate[int](b, `(({scrollWidth, clientWidth}) => scrollWidth - clientWidth)(matrix.parentElement)`))
	})

	t.Run("only tools with findings", func(t *testing.T) {
		b := browser{t, ctx}.open(largeSample(8))
		b.press(kb.Tab + kb.Tab + " ")
		assert.Equal(t, 6, b.visible("#matrix tbody tr"))
	})

	t.Run("the timeline", func(t *testing.T) {
		b := browser{t, ctx}.open(largeSample(2))
		assert.Equal(t, []int{2, 2, 1, 1}, []int{b.visible(".commit"), b.visible(".fault"), b.visible(".progress"), b.visible(".window")})
		assert.True(t, evaluate[bool](b, `(() => {
		  const [wait, retry] = [".window", ".arrow.bad:not(.reply)"].map((s) => document.querySelector(s).getBBox());
		  return wait.x < retry.x && retry.x < wait.x + wait.width;
		})()`), "the early retry is drawn inside the window")
	})

	t.Run("light and dark", func(t *testing.T) {
		b := browser{t, ctx}.open(largeSample(4).add("job.polling", "tool_000", "", "inconclusive", "Describe the job."))
		backgrounds := map[string]bool{}
		for _, scheme := range []string{"light", "dark"} {
			_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia,
				emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
			require.NoError(t, err)
			assert.GreaterOrEqual(t, evaluate[float64](b, lowestContrast), 4.5, scheme)
			backgrounds[evaluate[string](b, `getComputedStyle(document.body).backgroundColor`)] = true
		}
		assert.Len(t, backgrounds, 2)
	})

	t.Run("server text stays text, on a phone too", func(t *testing.T) {
		b := browser{t, ctx}.open(hostileSample())
		require.NoError(t, chromedp.Do(ctx, chromedp.EmulateViewport(390, 800)))
		assert.Contains(t, evaluate[string](b, `document.title`), "x</script></title>")
		assert.Contains(t, evaluate[string](b, `document.querySelector(".steps").textContent`), "<img src=x")
		assert.Zero(t, evaluate[int](b, `document.querySelectorAll("img, link, [src], [onerror], [href]:not([href^='#'])").length`))
		assert.Equal(t, 1, evaluate[int](b, `document.scripts.length`))
		assert.Zero(t, evaluate[int](b, `document.documentElement.scrollWidth - document.documentElement.clientWidth`))
	})
}

func TestTheMatrixHasNoTickForWhatDidNotRun(t *testing.T) {
	s := newSample("tried", "untried", "exempt")
	for i, kind := range []history.OmissionKind{"", history.NotTried, history.NotApplicable} {
		s.add("mutation.once", s.Tools[i].Name, "500-after-commit", check.Pass, "").add("job.polling", s.Tools[i].Name, "", check.Skip, "")
		if kind != "" {
			s.Tools[i].Omitted = []history.Omission{{Kind: kind, Reason: "--quick leaves it out", Scenarios: []string{"silence-after-commit"}}}
		}
	}
	page := render(t, s.report(Gate{}).writeHTML)
	assert.Regexp(t, `>tried</a>.*✓.*✓.*\n.*>untried</a>.*✓.*◐.*\n.*>exempt</a>.*✓.*✓`, page)
	assert.Contains(t, page, `<b>not tried</b>, as --quick leaves it out: <span class="quiet">silence-after-commit`)
	assert.NotContains(t, page, `<th scope="col">job</th>`, "it applies to no tool")
}
