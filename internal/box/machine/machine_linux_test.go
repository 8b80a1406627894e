package machine

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/moby/sys/mountinfo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheCgroupsThatCountProcessesAreFound(t *testing.T) {
	unified := &mountinfo.Info{FSType: "cgroup2", Root: "/", Mountpoint: "/cg"}
	memory := &mountinfo.Info{FSType: "cgroup", Root: "/", Mountpoint: "/cg/memory", VFSOptions: "rw,memory"}
	inDocker := &mountinfo.Info{FSType: "cgroup", Root: "/docker/1", Mountpoint: "/cg/pids", VFSOptions: "rw,pids"}
	mounts := []*mountinfo.Info{unified, memory, inDocker}
	for membership, want := range map[string][]string{
		"0::/user.slice/job\n": {"/cg/user.slice/job", "/cg/user.slice", "/cg"},
		"0::/\n":               {"/cg"},
		"9:memory:/a\n8:pids:/docker/1\n0::/other": {"/cg/pids"},
		"8:pids:/docker/2\n":                       nil,
	} {
		assert.Equal(t, want, cgroupDirs(membership, mounts), membership)
	}
}

func TestTheFullestCgroupCounts(t *testing.T) {
	cgroup := func(limit, current string) string {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, "pids.max"), []byte(limit+"\n"), 0o600))
		require.NoError(t, os.WriteFile(filepath.Join(dir, "pids.current"), []byte(current+"\n"), 0o600))
		return dir
	}
	assert.Equal(t, Unlimited, freeInCgroups([]string{cgroup("max", "7"), t.TempDir()}))
	assert.Equal(t, 30, freeInCgroups([]string{cgroup("100", "10"), cgroup("500", "470"), cgroup("max", "900")}))
}

func TestEachOpenFileLeavesOneDescriptorLess(t *testing.T) {
	FreeDescriptors() // the first file that Go opens sets up its poller
	before := FreeDescriptors()
	file, err := os.Open(os.DevNull)
	require.NoError(t, err)
	assert.Equal(t, before-1, FreeDescriptors())
	require.NoError(t, file.Close())
}
