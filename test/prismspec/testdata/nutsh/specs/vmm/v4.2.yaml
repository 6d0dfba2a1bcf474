# An invented API, in the manner of Nutanix's files.
openapi: 3.0.1
info: {title: Kennels, version: "1"}
paths:
  /vmm/v4.2/kennels:
    post:
      parameters:
        - {name: Ticket, in: header, required: true, schema: {type: string, format: uuid}}
        - {name: $filter, in: query, schema: {type: string}, description: "By these:\n- name\n- yard/id"}
        - {name: $orderby, in: query, schema: {type: string}, x-odata-fields: [{name: name}]}
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/vmm.v4.2.Kennel"}}}
      responses:
        "201":
          description: Made
          content:
            application/json:
              schema:
                type: object
                properties: {data: {$ref: "#/components/schemas/vmm.v4.2.Kennel"}}
                additionalProperties: false
components:
  schemas:
    common.v1.0.Thing:
      type: object
      properties: {id: {type: string, readOnly: true}}
      additionalProperties: false
    vmm.v4.2.Kennel:
      allOf:
        - $ref: "#/components/schemas/common.v1.0.Thing"
        - type: object
          required: [name]
          properties:
            name: {type: string, maxLength: 8, pattern: '^(?!\d+$)\w+$'}
            yard: {$ref: "#/components/schemas/elsewhere.v1.r0.Yard"}
            guest:
              oneOf: [$ref: "#/components/schemas/vmm.v4.2.Dog", $ref: "#/components/schemas/vmm.v4.2.Cat"]
          additionalProperties: false
    vmm.v4.2.Dog: {type: object, properties: {age: {type: integer, maximum: 20}}, additionalProperties: false}
    vmm.v4.2.Cat: {type: object, properties: {age: {type: integer, maximum: 30}}, additionalProperties: false}
