package reply

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"compress/zlib"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/andybalholm/brotli"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/mockupstream"
)

// This file reads HAR 1.2 (http://www.softwareishard.com/blog/har-12-spec/), and the forms that Polly.js adds to it.

// maxHARBytes limits the file, and also its bodies together once they are unpacked.
const maxHARBytes = 128 << 20

var (
	httpMethod = regexp.MustCompile(`^[A-Z][A-Z-]*$`)
	urlScheme  = regexp.MustCompile(`^[A-Za-z][A-Za-z\d+-]*:`)
	// percent matches an escape, or a bare %, which browsers save as it is and url.Parse refuses.
	percent = regexp.MustCompile(`%([[:xdigit:]]{2})?`)
)

type harPair struct {
	Name string
	// Value is a list where Polly.js recorded several Set-Cookie headers.
	Value any
}

type harEntry struct {
	Request struct {
		Method, URL string
		Headers     []harPair
		Cookies     []harPair
		PostData    struct {
			MimeType, Text string
			Params         []harPair
		}
	}
	Response struct {
		Status  float64 // a tool that rewrites the file may save 200.0
		Headers []harPair
		Cookies []harPair
		Content struct {
			MimeType, Encoding string
			Size               float64
			Text               *string
			IsHex              bool `json:"_isBinary"`
		}
	}
}

func readHAR(path string) ([]harEntry, error) {
	text, err := config.ReadText(path, maxHARBytes)
	if err != nil {
		return nil, err
	}
	var file struct{ Log struct{ Entries []harEntry } }
	err = json.Unmarshal([]byte(text), &file)
	if syntax, is := errors.AsType[*json.SyntaxError](err); is {
		return nil, fmt.Errorf("%s:%d: this is not a HAR file: %w", path, 1+strings.Count(text[:syntax.Offset], "\n"), err)
	}
	if mistyped, is := errors.AsType[*json.UnmarshalTypeError](err); is {
		return nil, fmt.Errorf("%s: this is not a HAR file: %s must not be of type %s",
			path, cmp.Or(mistyped.Field, "its top level"), mistyped.Value)
	}
	if len(file.Log.Entries) == 0 {
		return nil, fmt.Errorf("%s: this HAR file has no log.entries; record it again", path)
	}
	for i := range file.Log.Entries {
		request := &file.Log.Entries[i].Request
		request.Method, request.URL = strings.ToUpper(strings.TrimSpace(request.Method)), strings.TrimSpace(request.URL)
		if !httpMethod.MatchString(request.Method) {
			return nil, fmt.Errorf("%s: entry %d: request.method is %.20q, and must be an HTTP method such as GET",
				path, i+1, request.Method)
		}
		if !urlScheme.MatchString(request.URL) { // it is not quoted, since it may hold a credential
			return nil, fmt.Errorf("%s: entry %d: request.url must be a whole URL, such as https://api.example.test/jobs",
				path, i+1)
		}
	}
	return file.Log.Entries, nil
}

func (p harPair) values() []string {
	switch value := p.Value.(type) {
	case nil:
		return nil
	case []any:
		var all []string
		for _, one := range value {
			all = append(all, fmt.Sprint(one))
		}
		return all
	}
	// Firefox puts several values on lines of their own.
	return strings.Split(fmt.Sprint(p.Value), "\n")
}

func headerOf(pairs []harPair) http.Header {
	header := http.Header{}
	for _, pair := range pairs {
		for _, value := range pair.values() {
			if !strings.HasPrefix(pair.Name, ":") { // a pseudo-header of HTTP/2
				header.Add(pair.Name, value)
			}
		}
	}
	return header
}

// request returns nil for what is no HTTP request, such as a data: URL.
func (e harEntry) request() *mockupstream.Request {
	address, err := url.Parse(percent.ReplaceAllStringFunc(e.Request.URL, func(escape string) string {
		return "%" + cmp.Or(escape[1:], "25")
	}))
	if err != nil || address.Scheme != "http" && address.Scheme != "https" {
		return nil
	}
	sent := e.Request.PostData
	form := url.Values{}
	for _, pair := range sent.Params {
		form[pair.Name] = append(form[pair.Name], pair.values()...)
	}
	r := &mockupstream.Request{
		Method: e.Request.Method, Host: strings.ToLower(address.Hostname()), Path: cmp.Or(address.Path, "/"),
		Query: address.Query(), Header: headerOf(e.Request.Headers), Body: []byte(cmp.Or(sent.Text, form.Encode())),
	}
	if r.Header.Get("Content-Type") == "" {
		r.Header.Set("Content-Type", sent.MimeType)
	}
	if password, has := address.User.Password(); has {
		r.Header.Add("X-Password", password) // so that it is known as a credential
	}
	return r
}

// ofTheConnection are headers that describe the recorded transfer, and not the reply.
var ofTheConnection = []string{
	"Content-Encoding", "Content-Length", "Transfer-Encoding",
	"Connection", "Keep-Alive", "Alt-Svc", "Date", "Age", "Trailer",
}

// reply returns the recorded reply with a body of at most limit bytes, or says why it is no healthy one.
func (e harEntry) reply(limit int) (mockupstream.Reply, error) {
	content := e.Response.Content
	reply := mockupstream.Reply{Status: int(e.Response.Status), Header: headerOf(e.Response.Headers)}
	faults := []int{http.StatusUnauthorized, http.StatusRequestTimeout, http.StatusTooManyRequests}
	switch {
	case reply.Status < http.StatusOK:
		return reply, errors.New("it has no reply")
	case reply.Status >= http.StatusInternalServerError || slices.Contains(faults, reply.Status):
		return reply, fmt.Errorf("its status is %d", reply.Status)
	case content.Text == nil && (content.Size > 0 || reply.Status == http.StatusNotModified):
		return reply, errors.New("its body was not saved")
	case reply.Status == http.StatusNotModified:
		reply.Status = http.StatusOK // a browser saves the body from its cache
	}
	var err error
	if content.Text != nil {
		reply.Body, err = e.body(reply.Header.Get("Content-Encoding"), limit)
	}
	// Firefox keeps only the first megabyte, and some exports keep nothing.
	isShort := float64(len(reply.Body)) < content.Size && e.Request.Method != http.MethodHead
	if err == nil && isShort && strings.Contains(content.MimeType, "/json") && !json.Valid(reply.Body) {
		err = errors.New("its body was not saved whole")
	}
	for _, name := range ofTheConnection {
		reply.Header.Del(name)
	}
	if reply.Header.Get("Content-Type") == "" && content.MimeType != "" {
		reply.Header.Set("Content-Type", content.MimeType)
	}
	return reply, err
}

// body decodes the content. Browsers and mitmproxy save it unpacked. Polly.js saves a packed one as a JSON list of
// chunks, in base64 or formerly in hex.
func (e harEntry) body(packing string, limit int) ([]byte, error) {
	content := e.Response.Content
	decode := hex.DecodeString
	if content.Encoding == "base64" {
		decode = base64.StdEncoding.DecodeString
	}
	var chunks []string
	if packing != "" && json.Unmarshal([]byte(*content.Text), &chunks) == nil {
		if body, err := unpack(chunks, decode, packing, limit); err == nil || content.IsHex || content.Encoding != "" {
			return body, err
		}
	}
	if content.Encoding == "" && !content.IsHex {
		return []byte(*content.Text), nil
	}
	body, err := decode(*content.Text)
	if err != nil {
		return nil, fmt.Errorf("its body is not %s", cmp.Or(content.Encoding, "hex"))
	}
	return body, nil
}

func unpack(chunks []string, decode func(string) ([]byte, error), packing string, limit int) ([]byte, error) {
	var packed bytes.Buffer
	for _, chunk := range chunks {
		part, err := decode(chunk)
		if err != nil {
			return nil, errors.New("its body cannot be decoded")
		}
		packed.Write(part)
	}
	var reader io.Reader
	var err error
	switch strings.ToLower(packing) {
	case "gzip":
		reader, err = gzip.NewReader(&packed)
	case "deflate":
		reader, err = zlib.NewReader(&packed)
	case "br":
		reader = brotli.NewReader(&packed)
	default:
		return nil, errors.New("its body is not packed as gzip, deflate or br")
	}
	var body []byte
	if err == nil {
		body, err = io.ReadAll(io.LimitReader(reader, int64(limit)+1))
	}
	if err != nil || len(body) > limit {
		return nil, fmt.Errorf("its body cannot be unpacked within the limit of %d MiB", maxHARBytes>>20)
	}
	return body, nil
}
