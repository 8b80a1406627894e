package reference

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/mcpconform/conform/reference/fault"
	"github.com/mcpconform/conform/reference/retry"
)

type job struct {
	ID       string  `json:"id"`
	Status   string  `json:"status" jsonschema:"queued, running, done or failed"`
	Progress float64 `json:"progress,omitempty" jsonschema:"percent done"`
	Reason   string  `json:"reason,omitempty" jsonschema:"why it failed"`
}

func (j job) Valid() bool { return j.ID != "" && j.Status != "" }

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

// getJob is not cached, nor is listJobs: a job's state is asked for because it changes.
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
}

func (p jobPage) Valid() bool { return p.Jobs != nil }

func (t *tools) listJobs(ctx context.Context, who caller, in listInput) (jobPage, error) {
	all := jobPage{Jobs: []job{}, NextCursor: in.Cursor}
	for n := 1; n <= t.settings.MaxPages; n++ {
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

func (t *tools) createJob(ctx context.Context, who caller, in sourceInput) (out job, err error) {
	req, err := t.api.jsonPost(ctx, "v1/jobs", in)
	if err != nil {
		return job{}, err
	}
	retry.SetKey(req)
	err = t.api.send(req, who, &out)
	return out, err
}

// createTranscript uses an endpoint that takes no idempotency key, so it is repeated only when it surely had no effect.
func (t *tools) createTranscript(ctx context.Context, who caller, in sourceInput) (out job, err error) {
	req, err := t.api.jsonPost(ctx, "v1/transcripts", in)
	if err != nil {
		return job{}, err
	}
	err = t.api.send(req, who, &out)
	return out, err
}
