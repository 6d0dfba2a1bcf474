package prismspec

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Read as JSON Schema, the v4 files refuse all that a real Prism Central sends.
// This rewrites them to say what they mean:
//
//   - allOf is inheritance, though each part forbids the properties of the others;
//   - any object may carry $objectType, $reserved and the SDK's other marks;
//   - $objectType is the schema's name without the minor version, and chooses among oneOf;
//   - a schema of another namespace may be named, and left out.

type object = map[string]any

const schemaPrefix = "#/components/schemas/"

var minorVersion = regexp.MustCompile(`(\.v\d+)\.r?\d+(\.[ab]\d+)?\.`)

type dialect struct {
	schemas object
	// exact is false for a file that is older than the API, and so lacks some of its fields.
	exact bool
}

func toJSONSchema(document object, exact bool) {
	d := dialect{child(child(document, "components"), "schemas"), exact}
	names := slices.Collect(maps.Keys(d.schemas))
	for _, name := range names {
		d.inherit(child(d.schemas, name))
	}
	d.walk(document["paths"])
	for _, name := range names {
		schema := child(d.schemas, name)
		d.walk(schema)
		if properties := child(schema, "properties"); properties != nil {
			properties["$objectType"] = object{"enum": []any{minorVersion.ReplaceAllString(name, "$1.")}}
		}
	}
}

func child(o object, name string) object {
	c, _ := o[name].(object)
	return c
}

// inherit merges the parts of an allOf into one object.
func (d dialect) inherit(schema object) {
	parts, _ := schema["allOf"].([]any)
	if parts == nil {
		return
	}
	properties := object{}
	maps.Copy(properties, child(schema, "properties"))
	required, _ := schema["required"].([]any)
	for _, p := range parts {
		part, _ := p.(object)
		if reference, ok := part["$ref"].(string); ok {
			part = child(d.schemas, strings.TrimPrefix(reference, schemaPrefix))
		}
		d.inherit(part)
		maps.Copy(properties, child(part, "properties"))
		more, _ := part["required"].([]any)
		required = append(required, more...)
	}
	delete(schema, "allOf")
	maps.Copy(schema, object{"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

func (d dialect) walk(node any) {
	switch node := node.(type) {
	case []any:
		for _, element := range node {
			d.walk(element)
		}
	case object:
		delete(node, "x-code-samples") // most of a file's size
		for _, value := range node {
			d.walk(value)
		}
		if reference, ok := node["$ref"].(string); ok && strings.HasPrefix(reference, schemaPrefix) {
			if name := strings.TrimPrefix(reference, schemaPrefix); d.schemas[name] == nil {
				d.schemas[name] = object{}
			}
		}
		if node["additionalProperties"] == false {
			d.allowMarks(node)
		}
	}
}

func (d dialect) allowMarks(schema object) {
	properties := object{"$objectType": object{}, "$reserved": object{}, "$unknownFields": object{"maxProperties": 0}}
	for name, p := range child(schema, "properties") {
		properties[name] = p
		if property, _ := p.(object); name == "data" || property["oneOf"] != nil {
			properties["$"+name+"ItemDiscriminator"] = object{}
		}
	}
	schema["properties"] = properties
	if !d.exact {
		delete(schema, "additionalProperties")
	}
}
