package box_test

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/box"
	"github.com/mcpconform/conform/internal/testkit/needs"
)

func writeFiles(t *testing.T, dir string, paths ...string) {
	for _, path := range paths {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, path)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, path), []byte("dummy\n"), 0o644))
	}
}

// output runs a command in a box, and returns all that it printed.
func output(t *testing.T, launch box.Launch, spec box.Spec, command ...string) string {
	b, err := box.Open(t.Context(), launch, spec)
	require.NoError(t, err)
	defer b.Close()
	require.NoError(t, b.Trust(box.Trust{}))
	process, err := b.Start(command, []string{"PATH=/usr/bin:/bin", "HOME=" + b.Scratch})
	require.NoError(t, err)
	printed, err := io.ReadAll(io.MultiReader(process.Stdout, process.Stderr))
	require.NoError(t, err)
	return string(printed)
}

func TestTheHomeOffersCodeAndToolchainsButNoCredentials(t *testing.T) {
	needs.Sandbox(t)
	offered := strings.Fields(`.pyenv/versions/3 .cargo/bin/rg .cache/huggingface/hub/model .local/lib/python3/site.py
		.apps/notes/dist/main.js .apps/notes/node_modules/sdk/index.js .work/project/data .kube/named .config/named.json
		.runtime/bin/node .runtime/lib/libnode.so .listed/file`)
	private := strings.Fields(`.aws/credentials .ssh/id_rsa .netrc .npmrc .config/gcloud/credentials.db .larkspur/key
		.cargo/credentials.toml .cache/huggingface/token .local/share/keyrings/login .apps/other/.env .work/token
		.kube/config .runtime/token snap/app/token`)
	all := append(append([]string{"src/library.py"}, offered...), private...)
	home := t.TempDir()
	writeFiles(t, home, all...)
	// A store may be a link into a folder of dotfiles.
	require.NoError(t, os.Rename(home+"/.config", t.TempDir()+"/../config"))
	require.NoError(t, os.Symlink(filepath.Dir(home)+"/config", home+"/.config"))
	t.Setenv("HOME", home)

	readable := func(launch box.Launch, dir, root string) []string {
		spec := box.SpecFor(dir,
			[]string{"node", home + "/.apps/notes/dist/main.js", "--config=" + home + "/.config/named.json"},
			map[string]string{"PATH": home + "/.runtime/bin:" + home + "/.cargo/bin", "KUBECONFIG": home + "/.kube/named"})
		spec.Offered = append(spec.Offered, home+"/.listed", home+"/.work/project")
		script := `for path; do if cat "` + root + `/$path" >/dev/null 2>&1; then echo "$path"; fi; done`
		return strings.Fields(output(t, launch, spec, append([]string{"/bin/sh", "-c", script, "sh"}, all...)...))
	}
	for _, dir := range []string{home + "/.work/project", home} {
		for _, root := range []string{"$HOME", home} {
			assert.Equal(t, all[:1+len(offered)], readable(box.Sandbox, dir, root), "in %s, through %s", dir, root)
		}
	}
	assert.Equal(t, offered, readable(box.Plain, home, "$HOME"))
	assert.Equal(t, "dummy\n", output(t, box.Sandbox, box.SpecFor(home+"/.apps/other", nil), "/bin/cat", ".env"))
}

const systemPython = "/usr/bin/python3" // the caller's own may be closed to other users

func TestOrdinaryWorkInTheSandbox(t *testing.T) {
	needs.Sandbox(t)
	needs.Program(t, systemPython)
	dir := t.TempDir()
	writeFiles(t, dir, "old/inner/file", "taken/file", "other/file")
	require.NoError(t, os.Symlink("inner/file", dir+"/old/link"))
	assert.Equal(t, "dummy\n['file']\n['empty', 'new', 'taken'] ENOTEMPTY ENOTDIR ENOTDIR b'typed\\n'\n",
		output(t, box.Sandbox, box.Spec{Dir: dir}, systemPython, "-c", `
import errno, os
os.chdir("taken")
os.rename("../old", "../new")
os.chdir("..")
print(open("new/link").read(), end="")
refusals = []
open("/dev/shm/on-another-mount", "w")
for taken in "taken", "taken/file", "/dev/shm/on-another-mount":
    try: os.rename("other", taken)
    except OSError as e: refusals.append(errno.errorcode[e.errno])
os.remove("/dev/shm/on-another-mount")
os.mkdir("empty")
os.rename("other", "empty")
print(os.listdir("empty"))
near, far = os.openpty()
os.write(near, b"typed\n")
print(sorted(name for name in os.listdir() if name != ".conform-scratch"), *refusals, os.read(far, 9))`))
	assert.FileExists(t, dir+"/old/inner/file")
}

// dirVariable tells a test that runs again in another process where its files are.
const dirVariable = "TEST_DIR"

// again prepares to run the test in another process, from a copy of the executable that any user may run.
func again(t *testing.T, dir string, before ...string) *exec.Cmd {
	self := filepath.Join(filepath.Dir(dir), "test")
	require.NoError(t, exec.Command("cp", os.Args[0], self).Run())
	require.NoError(t, os.Chmod(filepath.Dir(dir), 0o755))
	words := append(before, self, "-test.run=^"+t.Name()+"$")
	command := exec.Command(words[0], words[1:]...)
	command.Dir, command.Env = dir, []string{dirVariable + "=" + dir, "PATH=" + os.Getenv("PATH")}
	return command
}

func TestWritingBesideAMount(t *testing.T) {
	if dir := os.Getenv(dirVariable); dir != "" {
		assert.Equal(t, "dummy\nmore\n",
			output(t, box.Sandbox, box.Spec{Dir: dir}, "/bin/sh", "-c", "echo more >>state; cat state"))
		return
	}
	needs.Sandbox(t)
	dir := t.TempDir()
	writeFiles(t, dir, "state", "volume/file")
	printed, err := again(t, dir, needs.Program(t, "unshare"), "--map-root-user", "--mount",
		"sh", "-c", `mount -t tmpfs none volume && exec "$@"`, "sh").CombinedOutput()
	require.NoError(t, err, "%s", printed)
	onHost, err := os.ReadFile(dir + "/state")
	require.NoError(t, err)
	assert.Equal(t, "dummy\n", string(onHost))
}

func TestWritingWhatBelongsToASecondaryGroup(t *testing.T) {
	if dir := os.Getenv(dirVariable); dir != "" {
		const script = "echo more >>data/state; echo new >data/new; cat data/state data/new"
		assert.Equal(t, "dummy\nmore\nnew\n", output(t, box.Sandbox, box.Spec{Dir: dir}, "/bin/sh", "-c", script))
		return
	}
	needs.Sandbox(t)
	if os.Geteuid() != 0 {
		t.Skip("only root can make a user with a secondary group")
	}
	const user, group = 12345, 12346
	dir := t.TempDir()
	writeFiles(t, dir, "data/state")
	for _, path := range []string{dir, dir + "/data", dir + "/data/state"} {
		require.NoError(t, os.Chown(path, user, group))
	}
	command := again(t, dir)
	command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user,
		Groups: []uint32{group}}}
	printed, err := command.CombinedOutput()
	require.NoError(t, err, "%s", printed)
}
