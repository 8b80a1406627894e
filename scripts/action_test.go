package scripts_test

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/mcpconform/conform/internal/testkit/needs"
)

// recorder stands in for conform, to show the arguments that arrive.
const recorder = `printf '%s\0' "$@" >arguments
for word; do [[ $word != --out=* ]] || { mkdir "${word#--out=}"; touch "${word#--out=}/report.json"; }; done
exit 1`

func (r runner) arguments() []string {
	return strings.Split(strings.TrimSuffix(r.read("arguments"), "\x00"), "\x00")
}

func TestInputsReachConformAsText(t *testing.T) {
	r := newRunner(t)
	done := r.run([]string{
		"CONFORM=" + r.standIn("conform", recorder),
		"INPUT_COMMAND=node 'my server.js' \\\r\n  $(touch made) `touch made` ; * '' \"it's\"\n",
		"INPUT_ENV=A=1 2\r\n\n  # a comment\n  B=$(touch made) \\n\n",
		"INPUT_ARGS=--tool 'get_*'\n--thorough",
		"INPUT_CONFIG=-my config.yaml", "INPUT_BASELINE=b.json; touch made", "INPUT_FAIL_ON=warn", "INPUT_SHARD=2/3",
		"INPUT_URL=http://127.0.0.1:1/mcp?a=1&b=2", "INPUT_IMAGE=",
	}, "action-run.sh")

	assert.Equal(t, []string{
		"run", "--config=-my config.yaml", "--url=http://127.0.0.1:1/mcp?a=1&b=2", "--shard=2/3", "--env=A=1 2", `--env=B=$(touch made) \n`,
		"--baseline=b.json; touch made", "--fail-on=warn", "--github", "--out=" + done.outputs["report"], "--tool", "get_*", "--thorough",
		"--", "node", "my server.js", "$(touch", "made)", "`touch", "made`", ";", "*", "", "it's",
	}, r.arguments())
	assert.NoFileExists(t, r.path("made"))
	assert.Equal(t, 1, done.code)
	assert.Equal(t, "-shard-2", done.outputs["suffix"])
}

func TestMergeFindsEverySavedRun(t *testing.T) {
	r := newRunner(t)
	for _, dir := range []string{"shards/a 1", "shards/a 2"} {
		require.NoError(t, os.MkdirAll(r.path(dir), 0o755))
		require.NoError(t, os.WriteFile(r.path(dir+"/histories.jsonl"), nil, 0o600))
	}
	done := r.run([]string{"CONFORM=" + r.standIn("conform", recorder), "INPUT_MERGE=shards"}, "action-run.sh")
	assert.ElementsMatch(t, []string{"report", "shards/a 1", "shards/a 2", "--github", "--out=" + done.outputs["report"]}, r.arguments())
	assert.Empty(t, done.outputs["suffix"])
}

func TestAStepWithNoReportIsAnError(t *testing.T) {
	for input, want := range map[string]string{
		`INPUT_COMMAND=node "open`: "'command' has a quote that is not closed",
		"INPUT_ARGS=--out here":    "cannot hold --out",
		"INPUT_MERGE=nowhere":      "names no directory with a saved run",
		"INPUT_ARGS=--help":        "ended before there was a report",
	} {
		r := newRunner(t)
		done := r.run([]string{"CONFORM=" + r.standIn("conform", "exit 0"), input}, "action-run.sh")
		assert.Equal(t, 2, done.code, input)
		assert.Equal(t, map[string]string{"outcome": "error"}, done.outputs, input)
		assert.Contains(t, done.log, want)
		assert.Contains(t, done.summary, want)
	}
}

func TestStderrCannotCommandTheRunner(t *testing.T) {
	r := newRunner(t)
	hostile := r.standIn("conform", `printf ' ::add-mask::x\r::error::y\na ##[error]z' >&2; exit 2`)
	log, _, _ := strings.Cut(r.run([]string{"CONFORM=" + hostile}, "action-run.sh").log, "::error title=conform")
	assert.Equal(t, "|  ::add-mask::x ::error::y\n| a ## [error]z\n", log)
}

func TestUvIsInstalledOnlyForAServerThatNeedsIt(t *testing.T) {
	for input, needed := range map[string]bool{
		"INPUT_COMMAND=uvx server": true, "INPUT_CONFIG=python.yaml": true,
		"INPUT_COMMAND=node uvula.js": false, "A=": false,
	} {
		r := newRunner(t)
		for _, program := range []string{"bash", "grep"} {
			require.NoError(t, os.Symlink(needs.Program(t, program), r.path("bin/"+program)))
		}
		require.NoError(t, os.WriteFile(r.path("python.yaml"), []byte("server: {command: [uv, run]}"), 0o600))
		r.standIn("pipx", `echo "pipx $*"`)
		env := []string{"PATH=" + r.path("bin"), "GITHUB_PATH=" + r.path("path"), input}
		done := r.run(env, "action-uv.sh")
		require.Zero(t, done.code, done.log)
		assert.Equal(t, needed, strings.HasPrefix(done.log, "pipx install uv=="), input)

		r.standIn("uv", "")
		assert.Empty(t, r.run(env, "action-uv.sh").log, "the job's own uv stays")
	}
}

func TestNamespacesAreLiftedOnlyWhereRestricted(t *testing.T) {
	const setting = "sudo -n sysctl -w kernel.apparmor_restrict_unprivileged_userns"
	for _, c := range []struct{ step, sysctl, sudo, log, lifted string }{
		{"lift", "echo 1", `echo "sudo $*"`, setting + "=0\n", "true"},
		{"lift", "echo 0", `echo "sudo $*"`, "", ""},
		{"lift", "exit 255", `echo "sudo $*"`, "", ""},
		{"lift", "echo 1", "exit 1", "::warning .*\n", ""},
		{"restore", "echo 0", `echo "sudo $*"`, setting + "=1\n", ""},
	} {
		r := newRunner(t)
		r.standIn("sysctl", c.sysctl)
		r.standIn("sudo", c.sudo)
		done := r.run(nil, "action-namespaces.sh", c.step)
		assert.Zero(t, done.code, c)
		assert.Regexp(t, "^"+c.log+"$", done.log, c)
		assert.Equal(t, c.lifted, done.outputs["lifted"], c)
	}
}

func TestTheCacheKeyFollowsTheSources(t *testing.T) {
	r := newRunner(t)
	for _, dir := range []string{"cmd", "internal", "mockupstream", "reference", "toxics"} {
		require.NoError(t, os.Mkdir(r.path(dir), 0o755))
	}
	require.NoError(t, os.CopyFS(r.path("scripts"), os.DirFS(".")))
	keyAfter := func(files ...string) string {
		for _, file := range files {
			require.NoError(t, os.WriteFile(r.path(file), []byte(file), 0o600))
		}
		done := r.run(nil, r.path("scripts/action-locate.sh"))
		require.Zero(t, done.code, done.log)
		return done.outputs["key"]
	}
	key := keyAfter("go.mod", "go.sum")
	assert.Regexp(t, `^conform-Linux-X64-[0-9a-f]{16}$`, key)
	assert.Equal(t, key, keyAfter("README.md", "cmd/a_test.go"))
	assert.NotEqual(t, key, keyAfter("internal/embedded.css"))
}

func TestTheActionBuildsForTheRunnerWhateverTheJobBuildsFor(t *testing.T) {
	r := newRunner(t)
	// Go itself resolves the settings; only the compiling is left out.
	r.standIn("go", `[[ $1 == build ]] || exec "$REAL_GO" "$@"
"$REAL_GO" env GOOS GOARCH GOFLAGS >"$RUNNER_TEMP/settings"
printf '#!/bin/sh\nexit %s' "$BUILT_EXITS" >"$CONFORM" && chmod +x "$CONFORM"`)
	require.NoError(t, os.WriteFile(r.path("go.env"), []byte("GOARCH=wasm\nGOFLAGS=-mod=vendor\n"), 0o600))
	job := []string{"REAL_GO=" + needs.Program(t, "go"), "GOOS=js", "GOENV=" + r.path("go.env"), "VERSION=v1", "CONFORM=" + r.path("conform")}

	done := r.run(append(job, "BUILT_EXITS=0"), "action-build.sh")
	require.Zero(t, done.code, done.log)
	assert.Equal(t, []string{runtime.GOOS, runtime.GOARCH, "-mod=readonly"}, strings.Fields(r.read("settings")))
	assert.NotZero(t, r.run(append(job, "BUILT_EXITS=126"), "action-build.sh").code, "the step fails before the binary is cached")
}

func TestWorkflowsInstallTheNewestPatchOfOurGo(t *testing.T) {
	module, err := os.ReadFile("../go.mod")
	require.NoError(t, err)
	release := regexp.MustCompile(`(?m)^go (\d+\.\d+)`).FindSubmatch(module)[1]
	newest := regexp.MustCompile(`setup-go@\w+\s+with:\s+go-version: ` + regexp.QuoteMeta(string(release)) + `\.x\s+check-latest: true`)
	workflows, err := filepath.Glob("../.github/workflows/*.yml")
	require.NoError(t, err)
	require.NotEmpty(t, workflows)
	for _, path := range append(workflows, "../action.yml") {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Len(t, newest.FindAll(text, -1), strings.Count(string(text), "setup-go@"), path)
	}
}

type actionStep struct{ ID, Run string }

type actionFile struct {
	Inputs, Outputs map[string]struct{ Value string }
	Runs            struct{ Steps []actionStep }
}

func readAction(t *testing.T) (actionFile, string) {
	text, err := os.ReadFile("../action.yml")
	require.NoError(t, err)
	var action actionFile
	require.NoError(t, yaml.Unmarshal(text, &action))
	return action, string(text)
}

// actionlint does not read the steps of a composite action.
func TestTheActionPassesInputsOnlyAsVariables(t *testing.T) {
	action, text := readAction(t)
	require.NotEmpty(t, action.Runs.Steps)
	for _, step := range action.Runs.Steps {
		assert.NotContains(t, step.Run, "${{")
	}
	for _, use := range regexp.MustCompile(`inputs\.([\w-]+)`).FindAllStringSubmatch(text, -1) {
		assert.Contains(t, action.Inputs, use[1])
	}
	script, err := os.ReadFile("action-run.sh")
	require.NoError(t, err)
	for _, use := range regexp.MustCompile(`INPUT_(\w+)`).FindAllStringSubmatch(string(script), -1) {
		assert.Contains(t, text, use[0]+": ${{ inputs."+strings.ReplaceAll(strings.ToLower(use[1]), "_", "-")+" }}")
	}
}
