; What TypeScript adds to javascript.scm. Types make no difference to a check.

[(type_annotation) (type_parameters)] @ignore
([(as_expression . (_) @actual) (satisfies_expression . (_) @actual) (non_null_expression . (_) @actual)] @spell
  (#set! read-as "{actual}"))
[(interface_declaration) (type_alias_declaration) (enum_declaration) (ambient_declaration)] @nothing
(abstract_class_declaration) @class
