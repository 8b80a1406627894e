// Package fixes_test proves the advice: each server has its findings as first written, and none once mended.
package fixes_test

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/engine"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/report/fix"
	"github.com/mcpconform/conform/internal/testkit/needs"
)

func TestTheAdviceMendsEachServer(t *testing.T) {
	needs.Processes(t)
	needs.Sandbox(t)
	for _, example := range []struct {
		dir      string
		language fix.Language
		// install returns the command of the server with a name.
		install func(t *testing.T, dir string) func(name string) []string
		// findings are some of the checks that the first server breaks, each with a scenario that shows it.
		findings map[string]string
	}{
		{"python", fix.Python, python, map[string]string{
			"mutation.once": "500-after-commit", "retry.permanent": "400-forever", "retry-after.honored": "retry-after-429",
			"fault.reported": "401-everywhere", "fault.in-body": "html-200", "server.responsive": "held-call",
		}},
		{"fastmcp", fix.Python, python, map[string]string{
			"mutation.outcome": "reset-after-commit", "retry.transient": "503-once", "retry-after.surfaced": "429-forever-with-wait",
			"fault.code": "401-everywhere", "fault.no-secret": "401-everywhere", "progress.emitted": "slow-upstream",
			"server.parallel": "overlapping-calls",
		}},
		{"typescript", fix.TypeScript, typeScript, map[string]string{
			"mutation.once": "500-after-commit", "retry-after.honored": "retry-after-date", "fault.reported": "401-everywhere",
			"fault.size": "big-error-page", "server.stdout": "500-after-commit", "server.cancel": "cancel-during-wait",
			"server.parallel": "overlapping-calls",
		}},
	} {
		t.Run(example.dir, func(t *testing.T) {
			t.Parallel()
			command, broken := example.install(t, example.dir), slices.Collect(maps.Keys(example.findings))
			t.Run("before", func(t *testing.T) {
				before := run(t, command("before"), history.Filter{Only: broken, Scenarios: slices.Collect(maps.Values(example.findings))})
				assert.ElementsMatch(t, broken, checksWith(check.Judge(before), check.Fail, check.Warn))
				assert.Equal(t, example.language, fix.LanguageOf(before))
			})
			t.Run("after", func(t *testing.T) {
				after := check.Judge(run(t, command("after"), history.Filter{}))
				assert.Subset(t, checksWith(after, check.Pass), broken)
				for _, result := range after {
					assert.NotContains(t, []check.Verdict{check.Fail, check.Warn}, result.Verdict, "%+v", result)
				}
			})
		})
	}
}

func run(t *testing.T, command []string, filter history.Filter) *history.Run {
	t.Helper()
	// East of UTC, a Retry-After date that is read as local time lies in the past, and the retry comes early.
	// The zone is in POSIX form, which needs no time zone database.
	env := map[string]string{"SHOP_API_KEY": "sk_dummy4f9a1c77e2", "TZ": "JST-9"}
	env["FASTMCP_ENABLE_RICH_LOGGING"] = "false" // drawing a traceback for each error is slow
	cfg, err := config.Sources{Given: config.Server{Command: command, Env: env}, Checks: check.IDs()}.Load(os.LookupEnv)
	require.NoError(t, err)
	cfg.CallTimeout = 3 * time.Minute // start-up gets half of it, and Python starts slowly beside other tests
	// Instances mostly wait, so there can be more of them than cores.
	recorded, err := engine.Run(t.Context(), engine.Options{Config: cfg, Filter: filter, Seed: engine.DefaultSeed, Parallel: 8})
	require.NoError(t, err)
	require.Empty(t, recorded.Errors)
	return recorded
}

func checksWith(results []check.Result, verdicts ...check.Verdict) (ids []string) {
	for _, r := range results {
		if slices.Contains(verdicts, r.Verdict) && !slices.Contains(ids, r.Check) {
			ids = append(ids, r.Check)
		}
	}
	return ids
}

// python uses the environment of the fastmcp program, which has both SDKs. .ci/install has the versions.
func python(t *testing.T, dir string) func(string) []string {
	program, err := filepath.EvalSymlinks(needs.Program(t, "fastmcp"))
	require.NoError(t, err)
	interpreter := needs.Program(t, filepath.Join(filepath.Dir(program), "python"))
	return func(name string) []string { return []string{interpreter, filepath.Join(dir, name+".py")} }
}

// typeScript builds a copy, so that the test leaves the tree as it was.
func typeScript(t *testing.T, dir string) func(string) []string {
	node, npm, built := needs.Program(t, "node"), needs.Program(t, "npm"), t.TempDir()
	for _, name := range []string{"package.json", "package-lock.json", "tsconfig.json", "before.ts", "after.ts", "shop.ts"} {
		text, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(built, name), text, 0o600))
	}
	install := exec.CommandContext(t.Context(), npm, "ci", "--prefix", built, "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund")
	if output, err := install.CombinedOutput(); err != nil {
		needs.Skip(t, "npm could not install the SDK: "+string(output))
	}
	output, err := exec.CommandContext(t.Context(), npm, "run", "--prefix", built, "build").CombinedOutput()
	require.NoError(t, err, string(output))

	// The client that `conform checks --client` prints must compile alone, under the strictest settings of `tsc --init`.
	require.NoError(t, os.WriteFile(filepath.Join(built, "printed.ts"), []byte(fix.Client(fix.TypeScript)), 0o600))
	strict := exec.CommandContext(t.Context(), "node_modules/.bin/tsc", "printed.ts", "--ignoreConfig", "--noEmit",
		"--strict", "--module", "nodenext", "--skipLibCheck", "--noUncheckedIndexedAccess", "--exactOptionalPropertyTypes",
		"--noPropertyAccessFromIndexSignature", "--erasableSyntaxOnly", "--verbatimModuleSyntax")
	strict.Dir = built
	output, err = strict.CombinedOutput()
	require.NoError(t, err, string(output))
	return func(name string) []string { return []string{node, filepath.Join(built, "dist", name+".js")} }
}
