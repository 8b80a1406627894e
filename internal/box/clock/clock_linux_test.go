//go:build amd64 || arm64

package clock

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// To change a stub, edit its source and run this test with CONFORM_UPDATE=1.
func TestStubsMatchTheirSources(t *testing.T) {
	if testing.Short() {
		t.Skip("starts other processes")
	}
	for arch, prefix := range map[string]string{"amd64": "x86_64-linux-gnu-", "arm64": "aarch64-linux-gnu-"} {
		t.Run(arch, func(t *testing.T) {
			if _, err := exec.LookPath(prefix + "as"); err != nil && os.Getenv("CONFORM_REQUIRE_ALL") != "1" {
				t.Skip("needs binutils for " + arch)
			}
			object, flat := filepath.Join(t.TempDir(), "stub.o"), filepath.Join(t.TempDir(), "stub.bin")
			for _, command := range [][]string{
				{"as", "-o", object, "stub_" + arch + ".asm"}, {"objcopy", "-O", "binary", "-j", ".text", object, flat},
			} {
				output, err := exec.Command(prefix+command[0], command[1:]...).CombinedOutput()
				require.NoError(t, err, string(output))
			}
			assembled, err := os.ReadFile(flat)
			require.NoError(t, err)
			if os.Getenv("CONFORM_UPDATE") == "1" {
				require.NoError(t, os.WriteFile("stub_"+arch+".bin", assembled, 0o644))
			}
			embedded, err := os.ReadFile("stub_" + arch + ".bin")
			require.NoError(t, err)
			assert.Equal(t, assembled, embedded)
		})
	}
}

func TestHowFarAStepReaches(t *testing.T) {
	const ms = time.Millisecond
	for name, tc := range map[string]struct {
		step     Step
		isTicker bool
		want     time.Duration
	}{
		"to a deadline":                       {Step{Limit: time.Minute, Quiet: time.Minute}, false, 100 * ms},
		"no further than the limit":           {Step{Limit: 30 * ms, Quiet: time.Minute}, true, 30 * ms},
		"past a ticker, after a quiet minute": {Step{Limit: time.Minute, Quiet: time.Minute}, true, 3100 * ms},
		"but not past a loop that sends":      {Step{Limit: time.Minute}, true, 100 * ms},
		"or one whose ticks may be counted":   {Step{Limit: time.Minute, Quiet: time.Minute, ExactFor: time.Hour}, true, 100 * ms},
		"a late ticker still comes first":     {Step{Limit: time.Second, Quiet: time.Minute}, true, 999 * ms},
		"a stride past any wait":              {Step{Limit: time.Hour, Stride: time.Minute}, false, time.Minute + 100*ms},
		"past any wait, after a quiet hour":   {Step{Limit: time.Hour, Quiet: time.Hour}, false, 3*time.Minute + 100*ms},
	} {
		assert.Equal(t, tc.want, tc.step.reach(100*ms, tc.isTicker), name)
	}
}

func TestWhichThreadsAreTickers(t *testing.T) {
	ticking := func(length time.Duration, times int) (s streak) {
		for range times {
			s = s.after(length, true)
		}
		return s
	}
	busy, idle := Step{}, Step{Idle: true}
	assert.True(t, ticking(50*time.Millisecond, 20).isTicker(busy))
	assert.False(t, ticking(499*time.Millisecond, 600).isTicker(busy), "undici's timeout would never fire")
	assert.True(t, ticking(time.Second, 600).isTicker(idle))
	assert.False(t, ticking(time.Second, 60).isTicker(idle), "a minute that is counted down in seconds")
	assert.False(t, ticking(time.Second, 600).after(time.Second, false).isTicker(idle), "it was woken")
}
