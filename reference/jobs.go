package reference

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpconform/conform/reference/fault"
	"github.com/mcpconform/conform/reference/retry"
)

type job struct {
	ID       string  `json:"id"`
	Status   string  `json:"status" jsonschema:"queued, running, done, failed, cancelled or expired"`
	Progress float64 `json:"progress,omitempty" jsonschema:"percent done"`
	Reason   string  `json:"reason,omitempty" jsonschema:"why it failed"`
	Note     string  `json:"note,omitempty" jsonschema:"what to do next, if the id is not known"`
}

func (j job) Valid() bool { return j.ID != "" && j.Status != "" }

// ended reports whether the job's state will not change again.
func (j job) ended() bool {
	return slices.Contains([]string{"done", "failed", "cancelled", "canceled", "expired"}, j.Status)
}

// submit sends a request that starts a job.
func (t *tools) submit(req *http.Request, who caller) (out job, err error) {
	defer t.results.Forget("get_account")                             // a job costs credit
	if err = t.api.send(req, who, &out); err == nil && out.ID == "" { // the answer was 204
		out = job{Status: "queued", Note: "The API accepted the job without naming it. Find it with list_jobs, and do not submit it again."}
	}
	return out, err
}

type jobInput struct {
	ID string `json:"job_id" jsonschema:"the id of the job"`
}

// path returns the job's place in a collection. Escaping leaves dots alone, and ".." would name another endpoint.
func (in jobInput) path(collection string) (string, error) {
	if strings.Trim(in.ID, ".") == "" {
		return "", &fault.Error{
			Code: fault.InvalidArguments, Message: "job_id is not the id of a job.", Advice: "Take one from list_jobs.",
		}
	}
	return collection + "/" + url.PathEscape(in.ID), nil
}

// getJob and listJobs are not cached, because callers ask in order to see changes.
func (t *tools) getJob(ctx context.Context, who caller, in jobInput) (out job, err error) {
	path, err := in.path("v1/jobs")
	if err != nil {
		return job{}, err
	}
	err = t.api.get(ctx, who, path, nil, &out)
	return out, err
}

type listInput struct {
	Cursor string `json:"cursor,omitempty" jsonschema:"the next_cursor of an earlier call"`
}

type jobPage struct {
	Jobs       []job  `json:"jobs"`
	NextCursor string `json:"next_cursor,omitempty" jsonschema:"present if there are more jobs than these"`
	Note       string `json:"note,omitempty" jsonschema:"present if the list may be incomplete"`
}

func (p jobPage) Valid() bool { return p.Jobs != nil }

func (t *tools) listJobs(ctx context.Context, who caller, in listInput) (jobPage, error) {
	all := jobPage{Jobs: []job{}, NextCursor: in.Cursor}
	asked := map[string]bool{}
	for n := 1; n <= t.settings.MaxPages; n++ {
		asked[all.NextCursor] = true
		query := url.Values{}
		if all.NextCursor != "" {
			query.Set("cursor", all.NextCursor)
		}
		var page jobPage
		if e := fault.From(t.api.get(ctx, who, "v1/jobs", query, &page)); e != nil {
			if n > 1 {
				e.Message = fmt.Sprintf("The list is incomplete, since page %d failed. %s", n, e.Message)
			}
			return jobPage{}, e
		}
		if page.NextCursor != "" && asked[page.NextCursor] {
			unseen := slices.DeleteFunc(page.Jobs, func(j job) bool { return slices.Contains(all.Jobs, j) })
			return jobPage{Jobs: append(all.Jobs, unseen...), Note: "The list may be incomplete: the API repeated a cursor, so later pages could not be read."}, nil
		}
		all.Jobs, all.NextCursor = append(all.Jobs, page.Jobs...), page.NextCursor
		if page.NextCursor == "" {
			break
		}
	}
	return all, nil
}

type sourceInput struct {
	SourceURL string `json:"source_url" jsonschema:"the URL from which the API fetches the media"`
	Title     string `json:"title" jsonschema:"a title for the job"`
}

func (t *tools) createJob(ctx context.Context, who caller, in sourceInput) (job, error) {
	req, err := t.api.jsonPost(ctx, "v1/jobs", in)
	if err != nil {
		return job{}, err
	}
	retry.SetKey(req)
	return t.submit(req, who)
}

// createTranscript uses an endpoint that takes no idempotency key, so it is repeated only when it surely had no effect.
func (t *tools) createTranscript(ctx context.Context, who caller, in sourceInput) (job, error) {
	req, err := t.api.jsonPost(ctx, "v1/transcripts", in)
	if err != nil {
		return job{}, err
	}
	return t.submit(req, who)
}
