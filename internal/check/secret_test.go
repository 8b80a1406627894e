package check

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/history"
)

func TestNoSecretJudgesOnlyWhatIsACredential(t *testing.T) {
	run := &history.Run{Server: history.Server{Credentials: []string{"PASSWORD", "TOKEN"}, PlainWords: []string{"PASSWORD"}}}
	for name, row := range map[string]struct {
		sent, logged []string
		want         outcome
	}{
		"a credential":            {sent: []string{"TOKEN"}, want: broken("")},
		"one after a plain word":  {sent: []string{"PASSWORD", "TOKEN"}, want: broken("")},
		"a plain word":            {sent: []string{"PASSWORD"}, want: doubtful("")},
		"a credential in the log": {logged: []string{"TOKEN"}, want: doubtful("")},
		"what was only masked":    {sent: []string{"PROJECT_KEY"}, logged: []string{"PROJECT_KEY"}, want: pass("")},
	} {
		h := &history.History{Frames: []history.Frame{{Secrets: row.sent}}, StderrSecrets: row.logged}
		assert.Equal(t, row.want.verdict, judgeSecrets(subject{run: run}, h).verdict, name)
	}
}
