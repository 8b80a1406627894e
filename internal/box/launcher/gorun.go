package launcher

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var goValueFlags = []string{
	"C", "asmflags", "buildmode", "compiler", "covermode", "coverpkg", "exec", "gccgoflags", "gcflags", "installsuffix",
	"ldflags", "mod", "modfile", "overlay", "p", "pgo", "pkgdir", "tags", "toolexec",
}

// resolveGoRun builds the program for this run alone. The go command's own cache makes that quick.
func resolveGoRun(ctx context.Context, job *job, args []string) ([]string, error) {
	options, args, err := cutOptions(args, func(name string) bool { return slices.Contains(goValueFlags, strings.TrimLeft(name, "-")) })
	if err != nil {
		return nil, err
	}
	var flags []string
	for _, option := range options {
		switch name := strings.TrimLeft(option.name, "-"); {
		case name == "C":
			job.dir = job.abs(option.value)
			job.server.Dir = job.dir
		case name == "exec" || name == "toolexec" || name == "n":
			return nil, unsupported(option)
		case slices.Contains(goValueFlags, name):
			flags = append(flags, option.name+"="+option.value)
		default:
			flags = append(flags, option.String())
		}
	}
	files := 0
	for files < len(args) && strings.HasSuffix(args[files], ".go") {
		files++
	}
	targets, args := args[:max(files, 1)], args[max(files, 1):]

	goTool, err := job.tool("go", "GO", "CGO_")
	if err != nil {
		return nil, err
	}
	if err := job.stage(); err != nil {
		return nil, err
	}
	verb := []string{"build", "-o", job.staging + "/"}
	if target := targets[0]; files == 0 && strings.Contains(target, "@") && !filepath.IsAbs(target) && !strings.HasPrefix(target, ".") {
		verb, goTool.env = []string{"install"}, append(goTool.env, "GOBIN="+job.staging)
	}
	if err := goTool.run(ctx, slices.Concat(verb, flags, targets)...); err != nil {
		return nil, err
	}
	built, err := os.ReadDir(job.staging)
	if err != nil {
		return nil, err
	}
	if len(built) != 1 {
		return nil, fmt.Errorf("%s holds %d main packages; name one", targets[0], len(built))
	}
	return append([]string{filepath.Join(job.staging, built[0].Name())}, args...), nil
}
