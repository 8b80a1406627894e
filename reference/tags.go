package reference

import (
	"context"
	"net/http"
	"slices"

	"github.com/mcpconform/conform/reference/fault"
)

type tagInput struct {
	jobInput
	Tag string `json:"tag" jsonschema:"the tag to add"`
}

type tagList struct {
	Tags []string `json:"tags"`
}

func (l tagList) Valid() bool { return l.Tags != nil }

// tagJob reads, changes and writes back, since the API replaces a job's tags as a whole.
func (t *tools) tagJob(ctx context.Context, who caller, in tagInput) (tagList, error) {
	path, err := in.path("v1/tags")
	if err != nil {
		return tagList{}, err
	}
	// Stop if the read fails: going on with an empty list would erase the job's tags.
	var list tagList
	if e := fault.From(t.api.get(ctx, who, path, nil, &list)); e != nil {
		return tagList{}, e
	}
	if !slices.Contains(list.Tags, in.Tag) {
		list.Tags = append(list.Tags, in.Tag)
	}
	req, err := t.api.jsonPost(ctx, path, list)
	if err != nil {
		return tagList{}, err
	}
	req.Method = http.MethodPut
	return list, t.api.send(req, who, &list)
}
