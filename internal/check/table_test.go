package check

import (
	"flag"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/history"
)

// verdictRow is a small run, the verdict that a check must give it, and a part of the message that shows why.
type verdictRow struct {
	want Verdict
	says string
	run  *history.Run
}

func assertRows(t *testing.T, id string, rows []verdictRow) {
	t.Helper()
	for i, row := range rows {
		result := resultOf(t, id, row.run)
		assert.Equal(t, row.want, result.Verdict, "%s, row %d: %s", id, i+1, result.Message)
		assert.Contains(t, result.Message, row.says, "%s, row %d", id, i+1)
	}
}

// readRun is a run of a tool that makes one read.
func readRun(trials ...history.History) *history.Run { return runOf(history.Reads, one, trials...) }

// toolThat changes what is known of a run's tool.
func toolThat(change func(*history.Tool), run *history.Run) *history.Run {
	change(&run.Tools[0])
	return run
}

// inTurn makes a trial's calls a second apart, and gives each its result half a second later.
func inTurn(h history.History, results ...*history.Result) history.History {
	var calls []history.Call
	for i, result := range results {
		sent, own := time.Duration(i)*time.Second, *result
		own.At = sent + 500*ms
		calls = append(calls, history.Call{Sent: sent, Result: &own})
	}
	return withCalls(h, calls...)
}

// covered holds each check that resultOf has seen pass or convict. So rows count wherever they are, with no list.
var covered sync.Map

type coverage struct {
	check    string
	convicts bool
}

func noteCoverage(r Result) {
	if convicts := r.Verdict == Fail || r.Verdict == Warn; convicts || r.Verdict == Pass {
		covered.Store(coverage{r.Check, convicts}, true)
	}
}

// TestMain fails a run of all the tests in which some check never passed or never convicted.
func TestMain(m *testing.M) {
	code := m.Run()
	for _, name := range []string{"test.run", "test.skip", "test.list"} {
		if flag.Lookup(name).Value.String() != "" {
			os.Exit(code)
		}
	}
	for _, id := range IDs() {
		for convicts, verb := range map[bool]string{false: "passes", true: "convicts"} {
			if _, seen := covered.Load(coverage{id, convicts}); !seen {
				fmt.Printf("FAIL: %s needs a row in which it %s, judged by assertRows, resultOf or verdictOf\n", id, verb)
				code = 1
			}
		}
	}
	os.Exit(code)
}
