package convention

// Parameter is one value of a request, under the last name of its path.
type Parameter struct {
	Field
	InHeader, InQuery bool
}

// ParametersOf returns the values of a request's headers, query and body whose names are wanted. It leaves out
// idempotency keys, preconditions and trace ids.
func ParametersOf(r Request, wanted func(name string) bool) []Parameter {
	fields := fieldsOf(r)
	families := familiesOf(r, fields)
	var parameters []Parameter
	for _, f := range fields {
		if name := f.name(); f.value != "" && wanted(name) && meaningOf(f, families) == 0 {
			parameters = append(parameters, Parameter{Field{name, f.value}, f.in == header, f.in == query})
		}
	}
	return parameters
}
