package reference

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpconform/conform/reference/fault"
	"github.com/mcpconform/conform/reference/localpath"
	"github.com/mcpconform/conform/reference/poll"
	"github.com/mcpconform/conform/reference/progress"
	"github.com/mcpconform/conform/reference/retry"
)

type fileInput struct {
	Path  string `json:"path" jsonschema:"the absolute path of a local media file, or one that starts with ~/"`
	Title string `json:"title" jsonschema:"a title for the job"`
}

func (t *tools) processFile(ctx context.Context, req *mcp.CallToolRequest, in fileInput) (*mcp.CallToolResult, job, error) {
	who := callerOf(req)
	submitted, err := t.upload(ctx, who, in)
	if err != nil || submitted.ID == "" {
		return nil, submitted, err
	}
	defer t.results.Forget("get_account") // the credit may change when the job ends
	var latest job
	err = poll.Until(ctx, t.settings.Poll, func(ctx context.Context) (done bool, err error) {
		if latest, err = t.getJob(ctx, who, jobInput{submitted.ID}); err != nil {
			return false, err
		}
		if latest.ended() {
			return true, nil
		}
		// Stay below 100, so that the heartbeat can still rise.
		progress.Report(ctx, min(latest.Progress, 99), "Converting")
		return false, nil
	})
	if e := fault.From(err); e != nil {
		// The upload succeeded, so "try again" would be bad advice.
		e.Advice = fmt.Sprintf("The file was uploaded as job %.100q: follow it with get_job, and do not upload it again.", submitted.ID)
		return nil, job{}, e.With("jobId", submitted.ID)
	}
	if latest.Status != "done" {
		e := &fault.Error{
			Code: fault.JobFailed, Message: "The job failed.", Detail: fmt.Sprintf("%.300s", latest.Reason),
			Advice: "Check the file; the same one is likely to fail again.",
		}
		if latest.Status != "failed" {
			e.Message, e.Advice = "The job ended as "+latest.Status+", without a result.", "Ask the user before you submit it again."
		}
		return nil, job{}, e.With("jobId", submitted.ID)
	}
	return nil, latest, nil
}

func (t *tools) upload(ctx context.Context, who caller, in fileInput) (job, error) {
	file, err := localpath.Open(in.Path)
	if err != nil {
		return job{}, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return job{}, err
	}
	ctx, cancel := t.budget(ctx)
	defer cancel()
	req, err := t.api.request(ctx, http.MethodPost, "v1/uploads", url.Values{"name": {info.Name()}, "title": {in.Title}}, nil)
	if err != nil {
		return job{}, err
	}
	// Each attempt reads the file from its start; a reader that the first one used up would send nothing.
	req.ContentLength = info.Size()
	req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(file, 0, info.Size())), nil }
	req.Header.Set("Content-Type", cmp.Or(mime.TypeByExtension(filepath.Ext(info.Name())), "application/octet-stream"))
	retry.SetKey(req)
	return t.submit(req, who)
}

type resultKey struct {
	who   caller
	jobID string
}

type resultLink struct {
	URL       string    `json:"url"`
	ExpiresAt time.Time `json:"expires_at"`
	MediaType string    `json:"media_type"`
	SHA256    string    `json:"sha256"`
}

func (l resultLink) Valid() bool       { return l.URL != "" && l.SHA256 != "" }
func (l resultLink) Expiry() time.Time { return l.ExpiresAt }

func (t *tools) downloadResult(ctx context.Context, req *mcp.CallToolRequest, in jobInput) (*mcp.CallToolResult, any, error) {
	path, err := in.path("v1/results")
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := t.budget(ctx)
	defer cancel()
	who := callerOf(req)
	issue := func(ctx context.Context) (link resultLink, err error) {
		err = t.api.get(ctx, who, path, nil, &link)
		return link, err
	}
	output := &mcp.ResourceContents{URI: "media:///" + path}
	err = t.links.Do(ctx, resultKey{who, in.ID}, issue, func(link resultLink) (err error) {
		output.MIMEType = link.MediaType
		output.Blob, err = t.download(ctx, link)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	return &mcp.CallToolResult{Content: []mcp.Content{
		&mcp.TextContent{Text: fmt.Sprintf("Downloaded %d bytes of %s.", len(output.Blob), output.MIMEType)},
		&mcp.EmbeddedResource{Resource: output},
	}}, nil, nil
}

// download sends no credential: the URL has its own, and its host need not be the API's.
func (t *tools) download(ctx context.Context, link resultLink) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, link.URL, nil)
	if err != nil {
		return nil, &fault.Error{
			Code: fault.UpstreamError, Cause: err, Message: "The API gave a download link that is not a valid URL.", Advice: "Try again later.",
		}
	}
	data, err := t.api.client.Do(req)
	if err != nil {
		return nil, err
	}
	if sum := sha256.Sum256(data); !strings.EqualFold(hex.EncodeToString(sum[:]), link.SHA256) {
		return nil, &fault.Error{
			Code: fault.UpstreamError, Message: "The download does not match its checksum.", Advice: "Try again later.",
		}
	}
	return data, nil
}
