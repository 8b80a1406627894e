package machine

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// FreeProcesses is how many more processes and threads may start, under `ulimit -u` and the limits of our cgroups.
func FreeProcesses() int { return min(freeInCgroups(pidsCgroups()), userLimit()-tasksOfUser()) }

// HasProcesses reports whether n more processes or threads may start. It is cheap while the limits are far off.
func HasProcesses(n int) bool {
	_, allTasks, _ := strings.Cut(read("/proc/loadavg"), "/")
	return freeInCgroups(pidsCgroups()) >= n && (userLimit()-firstNumber(allTasks) >= n || userLimit()-tasksOfUser() >= n)
}

// RefusedForks counts the processes and threads that our cgroups have refused so far.
func RefusedForks() (count int) {
	for i, dir := range pidsCgroups() {
		// Older kernels count a refusal in the cgroup that forked, and newer ones in the one whose limit it met.
		if i == 0 || limitOf(dir) < Unlimited {
			count += field(read(dir+"/pids.events"), "max ")
		}
	}
	return count
}

// OutOfMemoryKills counts the processes that the kernel has killed so far for lack of memory, in any cgroup.
func OutOfMemoryKills() int { return field(read("/proc/vmstat"), "oom_kill ") }

// userLimit is `ulimit -u`, which counts threads, and does not bind root.
func userLimit() int {
	var limit unix.Rlimit
	if os.Getuid() == 0 || unix.Getrlimit(unix.RLIMIT_NPROC, &limit) != nil {
		return Unlimited
	}
	return int(min(limit.Cur, Unlimited))
}

func tasksOfUser() (count int) {
	paths, _ := filepath.Glob("/proc/[0-9]*/status") // the pattern is valid
	for _, path := range paths {
		if status := read(path); field(status, "Uid:") == os.Getuid() {
			count += field(status, "Threads:")
		}
	}
	return count
}

func freeInCgroups(dirs []string) int {
	free := Unlimited
	for _, dir := range dirs {
		if limit := limitOf(dir); limit < Unlimited {
			free = min(free, limit-firstNumber(read(dir+"/pids.current")))
		}
	}
	return free
}

func limitOf(cgroup string) int {
	limit, err := strconv.Atoi(strings.TrimSpace(read(cgroup + "/pids.max")))
	if err != nil { // it says "max", or the controller is off
		return Unlimited
	}
	return limit
}

var pidsCgroups = sync.OnceValue(func() []string {
	mounts, _ := mountinfo.GetMounts(mountinfo.FSTypeFilter("cgroup", "cgroup2")) // without them no limit is known
	return cgroupDirs(read("/proc/self/cgroup"), mounts)
})

// cgroupDirs lists the directories of the cgroup that counts our processes and of those above it. See cgroups(7).
func cgroupDirs(membership string, mounts []*mountinfo.Info) (dirs []string) {
	hasPids := func(list string) bool { return slices.Contains(strings.Split(list, ","), "pids") }
	for line := range strings.Lines(membership) {
		_, line, _ = strings.Cut(strings.TrimSpace(line), ":")
		controllers, path, _ := strings.Cut(line, ":")
		for _, mount := range mounts {
			counts := hasPids(controllers) && hasPids(mount.VFSOptions) || controllers == "" && mount.FSType == "cgroup2"
			below, err := filepath.Rel(mount.Root, path)
			if !counts || err != nil || !filepath.IsLocal(below) {
				continue
			}
			for ; below != "."; below = filepath.Dir(below) {
				dirs = append(dirs, filepath.Join(mount.Mountpoint, below))
			}
			return append(dirs, mount.Mountpoint) // version 1 is listed first, and has the controller if it names it
		}
	}
	return nil
}

// read returns nothing for a file that this kernel lacks, or whose process has gone.
func read(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

// field returns the number that follows a label at the start of a line, or zero.
func field(text, label string) int {
	_, rest, _ := strings.Cut("\n"+text, "\n"+label)
	return firstNumber(rest)
}

func firstNumber(text string) int {
	for word := range strings.FieldsSeq(text) {
		number, _ := strconv.Atoi(word)
		return number
	}
	return 0
}
