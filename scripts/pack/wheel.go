package main

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
)

// pep440 turns v1.2.3-rc.1 into 1.2.3rc1.
var pep440 = strings.NewReplacer("v", "", "-alpha.", "a", "-beta.", "b", "-rc.", "rc")

// wheel holds the binary as a script, which installers put on the PATH as it is. No Python runs in between.
func (r release) wheel(p platform, binary file) file {
	version := pep440.Replace(r.tag)
	base := packageName + "-" + version
	info := base + ".dist-info/"

	metadata := fmt.Appendf(nil, "Metadata-Version: 2.4\nName: %s\nVersion: %s\nSummary: %s\nLicense-Expression: MIT\n"+
		"License-File: LICENSE\nDescription-Content-Type: text/markdown\n\n%s",
		packageName, version, summary, r.readme.content)
	wheel := []byte("Wheel-Version: 1.0\nGenerator: conform\nRoot-Is-Purelib: false\n")
	for _, tag := range p.wheelTags {
		wheel = fmt.Appendf(wheel, "Tag: py3-none-%s\n", tag)
	}
	files := []file{
		{base + ".data/scripts/conform", binary.mode, binary.content},
		{info + "licenses/LICENSE", 0o644, r.license.content},
		{info + "METADATA", 0o644, metadata},
		{info + "WHEEL", 0o644, wheel},
	}
	var record []byte
	for _, f := range files {
		sum := sha256.Sum256(f.content)
		digest := base64.RawURLEncoding.EncodeToString(sum[:])
		record = fmt.Appendf(record, "%s,sha256=%s,%d\n", f.name, digest, len(f.content))
	}
	files = append(files, file{info + "RECORD", 0o644, append(record, info+"RECORD,,\n"...)})
	return zipped(base+"-py3-none-"+strings.Join(p.wheelTags, ".")+".whl", files...)
}
