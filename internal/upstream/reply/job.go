package reply

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/mockupstream"
)

// maxProbed bounds the requests that one trial remembers.
const maxProbed = 1000

// Words are what an API calls the phases of a job.
type Words struct {
	Pending   string `json:"pending,omitzero"`
	Done      string `json:"done,omitzero"`
	Failed    string `json:"failed,omitzero"`
	Cancelled string `json:"cancelled,omitzero"`
	Expired   string `json:"expired,omitzero"`
}

// WordsFor finds the words that go with done: those of the same enum if there is one, or usual ones in its case.
func WordsFor(done string, enums [][]string) Words {
	var enum []string
	if i := slices.IndexFunc(enums, func(enum []string) bool { return slices.Contains(enum, done) }); i >= 0 {
		enum = enums[i]
	}
	word := func(usual string, means func(string) bool) string {
		switch {
		case done == strings.ToUpper(done):
			usual = strings.ToUpper(usual)
		case done != strings.ToLower(done):
			usual = strings.ToUpper(usual[:1]) + usual[1:]
		}
		if i := slices.IndexFunc(enum, means); i >= 0 && !slices.Contains(enum, usual) {
			return enum[i]
		}
		return usual
	}
	has := func(stem string) func(string) bool {
		return func(word string) bool { return strings.Contains(strings.ToLower(word), stem) }
	}
	return Words{
		Pending: word("processing", sample.MeansPending), Done: done, Failed: word("failed", sample.MeansFailed),
		Cancelled: word("cancelled", has("cancel")), Expired: word("expired", has("expire")),
	}
}

func (w Words) of(phase history.JobPhase) string {
	return map[history.JobPhase]string{
		history.JobPending: w.Pending, history.JobDone: w.Done, history.JobFailed: w.Failed,
		history.JobCancelled: w.Cancelled, history.JobExpired: w.Expired,
	}[phase]
}

func (t *trial) pollBody(body json.RawMessage) json.RawMessage {
	state := history.JobState{Phase: history.JobDone, Progress: 100}
	if states := t.options.Job; len(states) > 0 {
		state = states[min(t.polls, len(states)-1)]
	} else if t.learned.Unhurried && t.polls == 0 {
		state = history.JobState{Phase: history.JobPending}
	}
	t.polls++

	progress := "progress"
	var declared json.RawMessage
	if job := t.tool.Job; job != nil {
		declared = map[history.JobPhase]json.RawMessage{history.JobPending: job.Pending, history.JobDone: job.Done, history.JobFailed: job.Failed}[state.Phase]
		if declared == nil && state.Phase.EndsBadly() && job.Failed != nil {
			declared = endedAs(state.Phase, job.Failed, job.Done)
		}
		if job.Done != nil {
			body = job.Done
		}
		if job.Progress != "" || declared != nil {
			progress = job.Progress
		}
	}
	if declared != nil {
		body = declared
	}
	return editObject(body, func(object map[string]any) {
		if declared == nil {
			setStatus(object, t.wordFor(state.Phase, object), state.Phase)
		}
		if progress != "" {
			sample.Set(object, dotted(progress), json.Number(strconv.Itoa(state.Progress)))
		}
	})
}

// wordFor follows the case of a declared done body, where the config leaves the other phases out.
func (t *trial) wordFor(phase history.JobPhase, done map[string]any) string {
	words := t.learned.Words
	if status, ok := done["status"].(string); ok && status != "" && t.tool.Job != nil && t.tool.Job.Done != nil {
		words = WordsFor(status, nil)
	}
	return words.of(phase)
}

// endedAs turns the declared body of a failed job into that of another bad end. Its status is the text that the done
// body has in another form.
func endedAs(phase history.JobPhase, failed, done json.RawMessage) json.RawMessage {
	doneBody, _ := sample.Decode(done)
	return editObject(failed, func(object map[string]any) {
		sample.Walk(object, func(path []string, value any) {
			other, _ := sample.Get(doneBody, path)
			if word, isText := value.(string); isText && sample.KindOf(other) == "string" && other != word && sample.MeansFailed(word) {
				sample.Set(object, path, WordsFor(word, nil).of(phase))
			}
		})
	})
}

// probeBody offers the next word for "done" to a request that has been seen before.
func (t *trial) probeBody(body json.RawMessage, r *mockupstream.Request) json.RawMessage {
	key, words := keyOf(r), t.learned.Probe
	offered, repeated := t.probes[key]
	if !repeated {
		if bytes.Contains(body, []byte(strconv.Quote(words[0]))) {
			offered = 1
		}
		if len(t.probes) < maxProbed {
			t.probes[key] = offered
		}
		return body
	}
	t.probes[key]++
	return editObject(body, func(object map[string]any) { setStatus(object, words[offered%len(words)], history.JobDone) })
}

// WithStatus returns a body in which every status is word, which names a phase.
func WithStatus(body json.RawMessage, word string, phase history.JobPhase) json.RawMessage {
	return editObject(body, func(object map[string]any) { setStatus(object, word, phase) })
}

func setStatus(body map[string]any, word string, phase history.JobPhase) {
	for name, usual := range map[string]any{"status": word, "state": word, "done": phase != history.JobPending} {
		if _, present := body[name]; !present && body["jsonrpc"] == nil {
			body[name] = usual
		}
	}
	sample.Walk(body, func(path []string, value any) {
		words := sample.Words(sample.NameAt(path))
		if len(words) == 0 {
			return
		}
		switch last := words[len(words)-1]; sample.KindOf(value) {
		case "string":
			// The members of a list may have states that are no phase of a job, such as "enabled".
			old, _ := value.(string)
			foreign := slices.Contains(path, "0") && !sample.MeansDone(old) && !sample.MeansPending(old) && !sample.MeansFailed(old)
			if (last == "status" || last == "state") && (phase != history.JobDone || !foreign) {
				sample.Set(body, path, word)
			}
		case "boolean":
			if last != "ok" && last != "success" && sample.MeansDone(last) {
				sample.Set(body, path, phase == history.JobDone || phase.EndsBadly() && last == "done")
			}
		}
	})
	if phase.EndsBadly() {
		body["error"] = "The job could not be finished."
	}
}
