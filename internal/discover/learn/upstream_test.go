package learn

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/history"
)

func TestLearnsWhichCursorIsFollowed(t *testing.T) {
	const list = "x.test/rooms"
	byField := func(path, prefix string) func(*call, any) string {
		return func(_ *call, page any) string {
			if next, _ := valueAt(page, path).(string); next != "" {
				return prefix + next
			}
			return ""
		}
	}
	for field, nextURL := range map[string]func(*call, any) string{
		"next_cursor":                   byField("next_cursor", list+"?cursor="),
		"response_metadata.next_cursor": byField("response_metadata.next_cursor", list+"?cursor="),
		"links.next":                    byField("links.next", ""),
		"Link": func(c *call, _ any) string {
			link, _, _ := strings.Cut(strings.TrimPrefix(c.reply.Header.Get("Link"), "<"), ">")
			return link
		},
		"": func(c *call, page any) string {
			if valueAt(page, "has_more") == true {
				return fmt.Sprint(list, "?page=", len(c.history.Exchanges)+1)
			}
			return ""
		},
		"none": func(*call, any) string { return "" },
	} {
		t.Run(field, func(t *testing.T) {
			out := learned(t, Input{}, func(c *call) string {
				for next := list; next != "" && len(c.history.Exchanges) < 9; {
					page := c.fetch("GET " + next)
					if kindAt(page, "items") != "array" {
						return "items: Expected array, received undefined"
					}
					next = nextURL(c, page)
				}
				return ""
			})
			require.True(t, out.Succeeded)
			if paging := out.Replies.Paging(out.Best); field == "none" {
				assert.Nil(t, paging)
				assert.NotContains(t, out.Best.Exchanges[0].Reply, "cursor")
			} else {
				assert.Equal(t, &history.Paging{Route: history.ParseRoute("GET " + list), Field: field, Followed: true}, paging)
				assert.Len(t, out.Best.Exchanges, 2)
			}
		})
	}
}

func TestStateNeverSpoilsAHealthyRun(t *testing.T) {
	for name, row := range map[string]struct {
		tool      toolFunc
		stateless bool
	}{
		"only deletes": {func(c *call) string { c.fetch("DELETE x.test/notes/123"); return "" }, false},
		"reads what it deleted": {func(c *call) string {
			c.fetch("DELETE x.test/notes/123")
			if c.fetch("GET x.test/notes/123"); c.status != http.StatusOK {
				return "not found"
			}
			return ""
		}, true},
		"waits until it is gone": {func(c *call) string {
			c.fetch("DELETE x.test/notes/123")
			for range wordsPerCall {
				if c.fetch("GET x.test/notes/123"); c.status == http.StatusNotFound {
					return ""
				}
			}
			return neverEnds
		}, false},
	} {
		out := learned(t, Input{}, row.tool)
		assert.True(t, out.Succeeded, name)
		assert.Equal(t, row.stateless, out.Replies.Learned().Stateless, name)
	}
}

func TestLearnsThatAReplyIsUnpacked(t *testing.T) {
	out := learned(t, Input{}, func(c *call) string {
		c.fetch("GET x.test/export")
		if _, err := gzip.NewReader(bytes.NewReader(c.reply.Body)); err != nil {
			return err.Error()
		}
		return ""
	})
	assert.True(t, out.Succeeded)
}

func TestLearnsASignedURLForAnUpload(t *testing.T) {
	plan := emptyPlan(t)
	out, err := Call(t.Context(), Input{Replies: plan}, toolFunc(func(c *call) string {
		target, _ := valueAt(c.fetch("GET x.test/upload-url"), "upload_url").(string)
		if !strings.HasPrefix(target, "https://") {
			return "INTERNAL: Invalid URL"
		}
		c.fetch("PUT " + target)
		return ""
	}).attempt)
	require.NoError(t, err)
	download := out.Replies.Download(out.Best)
	require.NotNil(t, download)
	assert.True(t, download.Upload)
}
