package reply

import (
	"bytes"
	"cmp"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/mockupstream"
)

const (
	xmlType   = "application/xml"
	requestID = "00000000-0000-4000-8000-000000000001"
)

// dialect is a way of answering in XML. Those of AWS are the Smithy protocols awsQuery, ec2Query and restXml.
type dialect int

const (
	notXML dialect = iota
	plainXML
	awsQuery
	ec2Query
	restXML
	s3XML
)

var (
	// signedFor finds the service in the scope of an AWS Signature Version 4.
	signedFor = regexp.MustCompile(`/([\w-]+)/aws4_request`)
	xmlName   = regexp.MustCompile(`^[A-Za-z_][\w.-]*$`)
	// bucketHost matches a host whose first labels are a bucket's name.
	bucketHost = regexp.MustCompile(`\.s3[.-]`)
)

// objectDocuments are the queries that ask S3 about an object, and not for its content.
var objectDocuments = []string{"acl", "attributes", "legal-hold", "retention", "tagging", "uploadId"}

// awsCodes are the codes of errors by status, as the query protocol's services and as S3 call them.
var awsCodes = map[int]struct{ query, s3 string }{
	http.StatusBadRequest:          {"ValidationError", "InvalidRequest"},
	http.StatusUnauthorized:        {"InvalidClientTokenId", "InvalidAccessKeyId"},
	http.StatusForbidden:           {"AccessDenied", "AccessDenied"},
	http.StatusNotFound:            {"NotFound", "NoSuchKey"},
	http.StatusTooManyRequests:     {"Throttling", "SlowDown"},
	http.StatusInternalServerError: {"InternalFailure", "InternalError"},
}

func dialectOf(r *mockupstream.Request) dialect {
	if scope := signedFor.FindStringSubmatch(r.Header.Get("Authorization") + r.Query.Get("X-Amz-Credential")); scope != nil {
		isQuery := r.Header.Get("X-Amz-Target") == "" && !json.Valid(r.Body) && r.Field("Action") != ""
		switch service := scope[1]; {
		case service == "s3":
			return s3XML
		case service == "cloudfront" || service == "route53":
			return restXML
		case isQuery && service == "ec2":
			return ec2Query
		case isQuery:
			return awsQuery
		}
	}
	accept := r.Header.Get("Accept")
	for kind := range strings.SplitSeq(accept, ",") {
		if !isXMLType(kind) {
			return notXML
		}
	}
	return plainXML
}

func isXMLType(mediaType string) bool {
	name, _, _ := strings.Cut(strings.ToLower(mediaType), ";")
	name = strings.TrimSpace(name)
	return strings.HasSuffix(name, "/xml") || strings.HasSuffix(name, "+xml")
}

// typeOfText is the media type of a stub's text.
func typeOfText(text string) string {
	if sniffed := http.DetectContentType([]byte(text)); strings.HasPrefix(strings.TrimSpace(text), "<") &&
		!strings.HasPrefix(sniffed, "text/html") && xml.Unmarshal([]byte(text), new(any)) == nil {
		return xmlType
	}
	return "text/plain; charset=utf-8"
}

// inXML turns a JSON reply into XML if the request needs that, so that stubs, learning and state work as they do for JSON.
func inXML(reply mockupstream.Reply, r *mockupstream.Request) mockupstream.Reply {
	d := dialectOf(r)
	value, err := sample.Decode(reply.Body)
	if d == notXML || err != nil || !strings.Contains(reply.Header.Get("Content-Type"), "json") {
		return reply
	}
	if reply.Status >= http.StatusBadRequest && !NoteOf(reply).Declared {
		return ErrorInKind(reply, r)
	}
	writer, root := xmlWriter{}, "response"
	switch action := r.Field("Action"); d {
	case awsQuery:
		writer.member, root = "member", action+"Response"
		value = map[string]any{action + "Result": value, "ResponseMetadata": map[string]any{"RequestId": requestID}}
	case ec2Query:
		writer.member, root = "item", action+"Response"
	case s3XML:
		if root = s3Root(r); root == "" {
			return reply
		}
		if !NoteOf(reply).Declared && r.Method == http.MethodGet {
			value = merge(s3Listing(value), asFields(value))
		}
	case notXML, plainXML, restXML:
	}
	return withXML(reply, writer.document(root, value, nil))
}

func asFields(value any) map[string]any {
	fields, _ := value.(map[string]any)
	return fields
}

// s3Root names the document that answers a request, or returns "" for a download.
func s3Root(r *mockupstream.Request) string {
	bucket, key, _ := strings.Cut(strings.TrimPrefix(r.Path, "/"), "/")
	if bucketHost.MatchString(r.Host) {
		bucket, key = r.Host, bucket
	}
	switch {
	case r.Method != http.MethodGet || slices.ContainsFunc(objectDocuments, r.Query.Has):
		return "Result"
	case key != "":
		return ""
	case bucket == "":
		return "ListAllMyBucketsResult"
	}
	return "ListBucketResult"
}

// s3Listing holds one bucket and one object, which are named as the made-up reply is.
func s3Listing(madeUp any) map[string]any {
	name, date := cmp.Or(asFields(madeUp)["name"], any(sample.Token(0))), sample.Named("created_at", 0)
	return map[string]any{
		"Name": name, "IsTruncated": false, "KeyCount": 1,
		"Contents": []any{map[string]any{"Key": name, "Size": 1, "LastModified": date, "ETag": `"v1"`, "StorageClass": "STANDARD"}},
		"Buckets":  map[string]any{"Bucket": []any{map[string]any{"Name": name, "CreationDate": date}}},
	}
}

// ErrorInKind gives an error status the body that the request's protocol has for it, if that is XML.
func ErrorInKind(reply mockupstream.Reply, r *mockupstream.Request) mockupstream.Reply {
	text, codes := http.StatusText(reply.Status), awsCodes[reply.Status]
	usual := strings.ReplaceAll(text, " ", "")
	fields := map[string]any{"Code": cmp.Or(codes.query, usual), "Message": text}
	root, body := "Error", fields
	switch dialectOf(r) {
	case notXML:
		return reply
	case plainXML:
		root, body = "error", map[string]any{"code": "error", "message": text}
	case s3XML:
		fields["Code"], fields["RequestId"] = cmp.Or(codes.s3, usual), requestID
	case ec2Query:
		root, body = "Response", map[string]any{"Errors": map[string]any{"Error": fields}, "RequestID": requestID}
	case awsQuery, restXML:
		if fields["Type"] = "Sender"; reply.Status >= http.StatusInternalServerError {
			fields["Type"] = "Receiver"
		}
		root, body = "ErrorResponse", map[string]any{"Error": fields, "RequestId": requestID}
	}
	return withXML(reply, new(xmlWriter).document(root, body, nil))
}

func withXML(reply mockupstream.Reply, document string) mockupstream.Reply {
	reply.Header, reply.Body = reply.Header.Clone(), []byte(document)
	reply.Header.Set("Content-Type", xmlType)
	return reply
}

// xmlWriter writes the values of encoding/json as elements. Where a value has a schema, its "xml" keyword is followed.
type xmlWriter struct {
	api openAPI
	// member names the elements inside a list. If it is empty, the list's own element is repeated.
	member string
	out    bytes.Buffer
}

func (w *xmlWriter) document(root string, value, schema any) string {
	w.out.WriteString(xml.Header)
	if list, isList := value.([]any); isList && w.style(schema)["wrapped"] != true {
		value, schema = map[string]any{"item": list}, map[string]any{"properties": map[string]any{"item": schema}}
	}
	w.element(root, value, schema)
	return w.out.String()
}

func (w *xmlWriter) style(schema any) map[string]any {
	return w.api.object(w.api.object(schema)["xml"])
}

func (w *xmlWriter) nameOf(name string, schema any) string {
	own, _ := w.style(schema)["name"].(string)
	return cmp.Or(own, name)
}

func (w *xmlWriter) element(field string, value, schema any) {
	name := w.nameOf(field, schema)
	if value == nil || !xmlName.MatchString(name) {
		return
	}
	switch value := value.(type) {
	case []any:
		// An empty list keeps its element, so that a client finds the field.
		if w.member != "" || w.style(schema)["wrapped"] == true || len(value) == 0 {
			fmt.Fprintf(&w.out, "<%s>", name)
			defer fmt.Fprintf(&w.out, "</%s>", name)
		}
		for _, item := range value {
			w.element(cmp.Or(w.member, field), item, w.api.object(schema)["items"])
		}
	case map[string]any:
		properties := w.api.object(w.api.object(schema)["properties"])
		var children []string
		w.out.WriteString("<" + name)
		for _, child := range slices.Sorted(maps.Keys(value)) {
			if attribute := w.nameOf(child, properties[child]); w.style(properties[child])["attribute"] == true && xmlName.MatchString(attribute) {
				fmt.Fprintf(&w.out, ` %s="%s"`, attribute, escapeXML(value[child]))
			} else {
				children = append(children, child)
			}
		}
		w.out.WriteString(">")
		for _, child := range children {
			w.element(child, value[child], properties[child])
		}
		fmt.Fprintf(&w.out, "</%s>", name)
	default:
		fmt.Fprintf(&w.out, "<%s>%s</%[1]s>", name, escapeXML(value))
	}
}

func escapeXML(value any) string {
	var text strings.Builder
	_ = xml.EscapeText(&text, fmt.Append(nil, value)) // a Builder takes every write
	return text.String()
}
