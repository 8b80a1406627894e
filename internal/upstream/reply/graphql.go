package reply

import (
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/mockupstream"
)

// maxQueryTokens bounds the recursion of the parser.
const maxQueryTokens = 20_000

var rootTypes = map[ast.Operation]string{ast.Query: "Query", ast.Mutation: "Mutation"}

// withSelection adds to a learned reply the fields that only this query selects.
func withSelection(learned, selected any) any {
	switch wanted := selected.(type) {
	case map[string]any:
		if object, isObject := learned.(map[string]any); isObject {
			for name, value := range wanted {
				if own, present := object[name]; present {
					value = withSelection(own, value)
				}
				object[name] = value
			}
		}
	case []any:
		list, _ := learned.([]any)
		for i := 0; i < len(list) && len(wanted) > 0; i++ {
			list[i] = withSelection(list[i], sample.Clone(wanted[0]))
		}
	}
	return learned
}

// graphQL answers with the query's own selection. There is no schema, so names decide the types.
func graphQL(r *mockupstream.Request, at target, learned Learned) (map[string]any, bool) {
	if !strings.HasPrefix(at.operation, "query:") && !strings.HasPrefix(at.operation, "mutation:") {
		return nil, false
	}
	document, err := parser.ParseQueryWithTokenLimit(&ast.Source{Input: r.Field("query")}, maxQueryTokens)
	if err != nil {
		return nil, false
	}
	operation := document.Operations.ForName(r.Field("operationName"))
	if operation == nil {
		return nil, false
	}
	s := selector{fragments: document.Fragments, seed: learned.Seed, lists: learned.Lists}
	data := map[string]any{}
	s.fill(data, operation.SelectionSet, rootTypes[operation.Operation], 0)
	return map[string]any{"data": data}, true
}

type selector struct {
	fragments ast.FragmentDefinitionList
	seed      uint64
	lists     []string
	made      int
}

func (s *selector) fill(object map[string]any, selections ast.SelectionSet, typeName string, depth int) {
	for _, selection := range selections {
		if s.made++; s.made > sample.MaxValues || depth > sample.MaxDepth {
			return
		}
		switch selected := selection.(type) {
		case *ast.Field:
			object[selected.Alias] = s.value(selected, object[selected.Alias], typeName, depth)
		case *ast.InlineFragment:
			if selected.TypeCondition == "" {
				s.fill(object, selected.SelectionSet, typeName, depth+1)
			} else {
				s.spread(object, selected.SelectionSet, selected.TypeCondition, depth)
			}
		case *ast.FragmentSpread:
			if fragment := s.fragments.ForName(selected.Name); fragment != nil {
				s.spread(object, fragment.SelectionSet, fragment.TypeCondition, depth)
			}
		}
	}
}

// spread leaves out the members of a union that stand for errors.
func (s *selector) spread(object map[string]any, selections ast.SelectionSet, typeName string, depth int) {
	if sample.NamesError(typeName) {
		return
	}
	s.fill(object, selections, typeName, depth+1)
	if _, asked := object["__typename"]; asked {
		object["__typename"] = typeName
	}
}

// value makes a field, adding to what an earlier selection of it made.
func (s *selector) value(field *ast.Field, earlier any, typeName string, depth int) any {
	name := field.Name
	// What the operation asks for is its answer, even a list of errors.
	reportsError := sample.NamesError(name) && typeName != rootTypes[ast.Query] && typeName != rootTypes[ast.Mutation]
	switch {
	case name == "__typename":
		return typeName
	case reportsError && sample.Plural(name):
		return []any{}
	case reportsError && len(field.SelectionSet) > 0:
		return nil
	case slices.Contains(s.lists, name):
		return []any{}
	case name == "schema" && len(field.SelectionSet) == 0:
		return "type Query { id: ID }"
	case len(field.SelectionSet) == 0:
		return sample.Named(name, s.seed)
	}
	if list, ok := earlier.([]any); ok && len(list) > 0 {
		earlier = list[0]
	}
	object, ok := earlier.(map[string]any)
	if !ok {
		object = map[string]any{}
	}
	singular := sample.Singular(name)
	s.fill(object, field.SelectionSet, strings.ToUpper(name[:1])+singular[min(1, len(singular)):], depth+1)
	isConnection := slices.ContainsFunc([]string{"nodes", "edges", "pageInfo", "totalCount", "items", "success"},
		func(part string) bool { return object[part] != nil })
	if sample.Plural(name) && !isConnection {
		return []any{object}
	}
	return object
}
