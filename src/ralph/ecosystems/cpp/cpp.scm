; What C++ adds to c.scm

(throw_statement) @fail
[(namespace_definition) (template_declaration) (field_declaration)] @block
[(using_declaration) (template_parameter_list)] @nothing
(class_specifier body: (_)) @class
(lambda_expression declarator: (_ parameters: (_) @parameters)) @lambda
(lambda_expression) @lambda
(for_range_loop) @loop
(try_statement) @try
(catch_clause) @catch
