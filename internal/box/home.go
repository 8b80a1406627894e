package box

import (
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
)

// toolchains are the default places in a home of runtimes, installed packages and their caches. Where a tool keeps
// a token beside those, as Cargo, Maven, uv and Hugging Face do, only the parts without it are named.
var toolchains = strings.Fields(`
	.asdf .tool-versions .nix-profile .linuxbrew .config/mise .local/share/mise .local/state/mise .cache/mise
	.local/bin .local/lib .cache/conform Library/Caches/conform
	.nvm .nvmrc .node-version .volta .fnm .nodenv .npm/_npx .npm-global .node_modules .bun .deno/bin .yarn/berry
	.config/nvm .config/yarn/global .local/share/fnm .local/state/fnm_multishells .local/share/pnpm .pnpm-store
	.cache/node .cache/deno .cache/yarn .cache/pnpm .cache/prisma Library/pnpm Library/Caches/deno
	.pyenv .python-version .venv .virtualenvs .rye/py .rye/shims .pixi/bin .pixi/envs .conda/envs .mamba/envs
	.local/pipx .local/share/pipx .local/share/virtualenvs .local/share/hatch .local/share/mamba/envs
	.local/share/uv/python .local/share/uv/tools .cache/uv .cache/pypoetry/virtualenvs Library/Python
	.rbenv .rvm .rubies .ruby-version .gem/ruby .local/share/gem/ruby
	.rustup .cargo/bin .cargo/registry .cargo/git .cache/go-build
	.sdkman/candidates .jdks .jbang .m2/repository .m2/wrapper .gradle/caches .gradle/jdks .gradle/wrapper
	.dotnet/dotnet .dotnet/host .dotnet/sdk .dotnet/shared .dotnet/tools .nuget/packages
	.cache/ms-playwright .cache/puppeteer .cache/huggingface/hub .cache/torch`)

// isPrivate reports whether an entry of a home is one in which programs keep their settings, and so their credentials.
func isPrivate(name string) bool {
	return strings.HasPrefix(name, ".") || name == "snap" || name == "Library"
}

// walkPrivate splits the private entries of a home into the paths that the server is offered and those that it is not.
// It calls visit with each, relative to the home. A directory that holds both kinds is split in turn.
func (s Spec) walkPrivate(home string, visit func(path string, offered bool)) {
	offered := slices.Concat(s.Offered, projectsAround(s.Dir))
	for _, path := range toolchains {
		if path = filepath.Join(home, path); exists(path) {
			offered = append(offered, path)
		}
	}
	var walk func(dir string)
	walk = func(dir string) {
		entries, _ := os.ReadDir(filepath.Join(home, dir)) // what the user cannot list, the server cannot
		for _, entry := range entries {
			if dir == "" && !isPrivate(entry.Name()) {
				continue
			}
			path := filepath.Join(dir, entry.Name())
			names := []string{filepath.Join(home, path), resolved(filepath.Join(home, path))}
			isIt := func(other string) bool { return slices.Contains(names, other) }
			isBeneath := func(other string) bool { return isWithin(other, names[0]) || isWithin(other, names[1]) }
			switch {
			case slices.ContainsFunc(offered, isIt):
				visit(path, true)
			case slices.ContainsFunc(offered, isBeneath) && !isWithin(resolved(filepath.Join(home, dir)), names[1]):
				walk(path)
			default:
				visit(path, false)
			}
		}
	}
	walk("")
}

// hidden returns the paths that the sandbox leaves out. Java and ssh find the home by the user's id, and not by $HOME.
func (s Spec) hidden() (paths []string) {
	homes := []string{s.Home}
	if account, err := user.Current(); err == nil && resolved(account.HomeDir) != resolved(s.Home) {
		homes = append(homes, account.HomeDir)
	}
	s.Offered = append(slices.Clip(s.Offered), resolved(s.Dir), s.Home)
	for _, home := range homes {
		if !filepath.IsAbs(home) {
			continue
		}
		s.walkPrivate(home, func(path string, offered bool) {
			if !offered {
				dir, name := filepath.Split(filepath.Join(home, path))
				paths = append(paths, filepath.Join(resolved(dir), name))
			}
		})
	}
	return paths
}

func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// isWithin reports whether path is dir or lies beneath it.
func isWithin(path, dir string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(dir, "/")+"/")
}

// linkHome links what the server is offered of the user's home into the box's. Most servers need none of it, so errors
// are ignored. Outside the sandbox writes are real, so ~/Downloads and the like are not linked.
func (a *agent) linkHome(spec Spec) {
	if spec.Home == "" {
		return
	}
	link := func(path string, offered bool) {
		if target := filepath.Join(spec.Home, path); offered && target != a.scratch {
			_ = os.MkdirAll(filepath.Dir(filepath.Join(a.scratch, path)), 0o755)
			_ = os.Symlink(target, filepath.Join(a.scratch, path))
		}
	}
	spec.Dir = a.dir
	spec.walkPrivate(spec.Home, link)
	entries, _ := os.ReadDir(spec.Home)
	for _, entry := range entries {
		link(entry.Name(), a.mode == modeSandbox && !isPrivate(entry.Name()))
	}
}
