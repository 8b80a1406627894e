package convention

import (
	"bytes"
	"cmp"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/fxamacker/cbor/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
)

// place is a set of parts of a request.
type place int

const (
	header place = 1 << iota
	query
	// envelope is the top level of the body, and nested is the rest of it.
	envelope
	nested

	parameter = query | envelope | nested
)

const (
	// maxDepth bounds the cost of a body that is nested without end.
	maxDepth = 64
	// maxQueryTokens bounds the recursion of the GraphQL parser.
	maxQueryTokens = 20_000
)

// field is one value of a request. Its path holds the names, and the positions in lists, that lead to it.
type field struct {
	in    place
	path  []string
	value string
}

func isPosition(step string) bool { return strings.Trim(step, "0123456789") == "" }

// names returns the path without its positions.
func (f field) names() []string { return slices.DeleteFunc(slices.Clone(f.path), isPosition) }

func (f field) name() string {
	for _, step := range slices.Backward(f.path) {
		if !isPosition(step) {
			return step
		}
	}
	return ""
}

// flattener collects the fields of a request.
type flattener struct{ fields []field }

// fieldsOf returns headers first, and then the other fields from the top down. A body of unknown form is one field.
func fieldsOf(r Request) []field {
	var all flattener
	for name, values := range r.Header {
		all.add(header, []string{name}, strings.Join(values, ","))
	}
	all.form(query, r.Query)
	all.body(r.Header.Get("Content-Type"), r.Body)
	slices.SortStableFunc(all.fields, func(a, b field) int {
		return cmp.Or(cmp.Compare(a.in, b.in), cmp.Compare(len(a.path), len(b.path)), slices.Compare(a.path, b.path))
	})
	return all.fields
}

func (all *flattener) add(in place, path []string, value string) {
	f := field{in, slices.Clone(path), value}
	if in == envelope && len(f.names()) > 1 {
		f.in = nested
	}
	all.fields = append(all.fields, f)
}

// body detects the format from the content where it can, because clients often leave a default Content-Type.
func (all *flattener) body(contentType string, body []byte) {
	kind, parameters, _ := mime.ParseMediaType(contentType) // an invalid header counts as none
	var tree any
	switch {
	case len(body) == 0, all.json(envelope, nil, body):
	case strings.HasPrefix(kind, "multipart/") && all.multipart(body, parameters["boundary"]):
	case strings.HasSuffix(kind, "cbor") && cbor.Unmarshal(body, &tree) == nil:
		all.tree(envelope, nil, tree)
	case bytes.HasPrefix(bytes.TrimSpace(body), []byte("<")) && all.xml(body):
	default:
		pairs, err := url.ParseQuery(string(body))
		all.form(envelope, pairs)
		if err != nil {
			all.add(envelope, nil, string(body))
		}
	}
}

func (all *flattener) json(in place, path []string, text []byte) bool {
	var tree any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if !json.Valid(text) || decoder.Decode(&tree) != nil {
		return false
	}
	all.tree(in, path, tree)
	if request, ok := tree.(map[string]any); ok {
		document, _ := request["query"].(string)
		variables, _ := request["variables"].(map[string]any)
		all.graphQL(document, variables)
	}
	return true
}

func (all *flattener) tree(in place, path []string, node any) {
	if len(path) > maxDepth {
		return
	}
	switch node := node.(type) {
	case nil:
	case map[string]any:
		for name, child := range node {
			all.tree(in, append(path, name), child)
		}
	case map[any]any:
		for name, child := range node {
			all.tree(in, append(path, fmt.Sprint(name)), child)
		}
	case []any:
		for i, child := range node {
			all.tree(in, append(path, strconv.Itoa(i)), child)
		}
	default:
		all.add(in, path, fmt.Sprint(node))
	}
}

// ParseGraphQL returns the operations of a GraphQL document, or none if the text is something else.
func ParseGraphQL(document string) ast.OperationList {
	if !strings.Contains(document, "{") {
		return nil
	}
	parsed, err := parser.ParseQueryWithTokenLimit(&ast.Source{Input: document}, maxQueryTokens)
	if err != nil {
		return nil
	}
	return parsed.Operations
}

// graphQL adds the arguments of a document's top-level fields. Their names show what a variable such as $k is for.
func (all *flattener) graphQL(document string, variables map[string]any) {
	add := func(path []string, value *ast.Value) {
		if resolved, err := value.Value(variables); err == nil {
			all.tree(nested, path, resolved)
		}
	}
	for _, operation := range ParseGraphQL(document) {
		for _, selection := range operation.SelectionSet {
			called, ok := selection.(*ast.Field)
			if !ok {
				continue
			}
			for _, argument := range called.Arguments {
				add([]string{called.Name, argument.Name}, argument.Value)
			}
			for _, directive := range called.Directives {
				for _, argument := range directive.Arguments {
					add([]string{called.Name, directive.Name + "_" + argument.Name}, argument.Value)
				}
			}
		}
	}
}

// form reads nested names in both common spellings, a[b] and a.b.
func (all *flattener) form(in place, pairs url.Values) {
	for name, values := range pairs {
		path := strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune(".[]", r) })
		for _, value := range values {
			if name != "variables" || !all.json(in, path, []byte(value)) {
				all.add(in, path, value)
			}
		}
	}
}

func (all *flattener) multipart(body []byte, boundary string) bool {
	parts := multipart.NewReader(bytes.NewReader(body), boundary)
	for {
		part, err := parts.NextPart()
		if err != nil {
			return errors.Is(err, io.EOF)
		}
		content, err := io.ReadAll(part)
		switch {
		case err != nil:
			return false
		case part.FileName() != "":
			all.add(nested, []string{part.FormName(), part.FileName(), "content"}, string(content))
		case !bytes.HasPrefix(content, []byte("{")) || !all.json(envelope, []string{part.FormName()}, content):
			all.form(envelope, url.Values{part.FormName(): {string(content)}})
		}
	}
}

func (all *flattener) xml(body []byte) bool {
	var path []string
	decoder := xml.NewDecoder(bytes.NewReader(body))
	for len(path) <= maxDepth {
		token, err := decoder.Token()
		switch token := token.(type) {
		case nil:
			return errors.Is(err, io.EOF)
		case xml.StartElement:
			path = append(path, token.Name.Local)
			for _, attribute := range token.Attr {
				all.add(envelope, append(path, attribute.Name.Local), attribute.Value)
			}
		case xml.EndElement:
			path = path[:len(path)-1]
		case xml.CharData:
			if text := bytes.TrimSpace(token); len(text) > 0 {
				all.add(envelope, path, string(text))
			}
		}
	}
	return false
}
