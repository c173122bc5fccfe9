; Tests: PHPUnit, with attributes or the tags of a doc comment, and Pest

(declaration_list (comment) @prefix)
((method_declaration name: (_) @test) (#match? @test "^test(?!.*Provider$)"))
((method_declaration name: (_) @setup) (#match? @setup "^setUp(BeforeClass)?$"))
((attribute . (_) @test) (#match? @test "\\bTest$"))
((attribute . (_) @setup) (#match? @setup "\\b(Before|After)(Class)?$"))
((attribute . (_) @_name parameters: (arguments (_) @provider .)) (#match? @_name "\\bDataProvider(External)?$"))
((attribute . (_) @_name parameters: (arguments . (_) @row)) (#match? @_name "\\bTestWith$"))
((declaration_list (comment) @test) (#match? @test "@test\\b"))
((declaration_list (comment) @setup) (#match? @setup "@(before|after)(Class)?\\b"))
((declaration_list (comment) @provider) (#set! extract "@dataProvider\\s+(?:\\S+::)?(\\w+)"))
((declaration_list (comment) @row) (#match? @row "@testWith") (#set! extract "\\[.*\\]"))
((declaration_list (comment) @throws) (#match? @throws "@expectedException") (#set! extract "(?s)@expectedException.*\\w"))
((method_declaration name: (_) @supplier) (#match? @supplier "(?i)provide|source|data|cases|arguments|parameters"))
((function_call_expression function: (name) @_name) @test (#any-of? @_name "test" "it"))
((function_call_expression function: (name) @_name) @suite (#eq? @_name "describe"))
((function_call_expression function: (name) @inline) (#match? @inline "^(before|after)(Each|All)$"))
((member_call_expression name: (_) @_name arguments: (_) @table) (#eq? @_name "with"))
((member_call_expression name: (_) @_name arguments: (_) @throws) (#match? @_name "^throws"))

((attribute) @skip.if (#match? @skip.if "^[\\w\\\\]*\\b(Requires|Group\\b.*(?i:skip|ignore|disable|flaky|broken|quarantine|manual|wip\\b))"))
((comment) @skip.if @prefix
  (#match? @skip.if "@(requires|group)")
  (#set! extract "@(?:requires[^*\\n]*|group \\S*(?i:skip|ignore|disable|flaky|broken|quarantine|manual|wip\\b))"))
((method_declaration [(visibility_modifier) (abstract_modifier)] @skip) (#not-eq? @skip "public"))
(class_declaration (abstract_modifier) @skip)
((class_declaration name: (_) @skip . [(class_interface_clause) (declaration_list)]) (#set! read-as "no test case"))
((member_call_expression object: (_) @_test name: (_) @skip)
  (#match? @skip "^(skip\\w*|todo|onlyOn\\w+|fails|throws\\w*)$")
  (#match? @_test "^(test|it|describe)\\("))
((member_call_expression object: (_) @_test name: (_) @focus) (#eq? @focus "only") (#match? @_test "^(test|it|describe)\\("))
((name) @skip (#any-of? @skip "markTestSkipped" "markTestIncomplete" "die" "exit"))
(exit_statement) @skip
((throw_expression) @skip (#match? @skip "^throw new [\\w\\\\]*(Skipped|Incomplete)"))

; Assertions

(throw_expression) @fail
([(member_call_expression name: (_) @_name) (scoped_call_expression name: (_) @_name)] @fail (#eq? @_name "fail"))
([(member_call_expression name: (_) @assert) (scoped_call_expression name: (_) @assert) (function_call_expression function: (_) @assert)]
  (#match? @assert "^(\\w*[aA]ssert|expect(?!ed)|should)"))
((member_call_expression object: (_) @_this name: (_) @assert) (#eq? @_this "$this") (#match? @assert "^(check|verify)(?![a-z])"))

((member_call_expression object: (function_call_expression function: (_) @_name arguments: (_) @actual) name: (_) @key arguments: (_) @arguments) @claim
  (#eq? @_name "expect")
  (#set! toBe "{actual} === {0}")
  (#set! toEqual "{actual} == {0}"))
([
  (member_call_expression name: (_) @key arguments: (_) @arguments)
  (scoped_call_expression name: (_) @key arguments: (_) @arguments)
  (function_call_expression function: (_) @key arguments: (_) @arguments)] @claim
  (#set! assertEquals "{1} == {0}")
  (#set! assertNotEquals "{1} != {0}")
  (#set! assertSame "{1} === {0}")
  (#set! assertTrue "{0} === true")
  (#set! assertFalse "{0} === false")
  (#set! assertNull "{0} === null")
  (#set! assertCount "count {1} === {0}"))
((array_creation_expression "array" @ignore ["(" ")"] @spell @key) (#set! "(" "[") (#set! ")" "]"))
; A property is read as its bare name, as `$this->` is left out.
([(property_element name: (_) @spell) (scoped_property_access_expression name: (_) @spell)] (#set! extract "\\w+"))
; The title of a row
(yield_expression (array_element_initializer . (_) @ignore . "=>" @ignore))
(return_statement (array_creation_expression (array_element_initializer . (_) @ignore . "=>" @ignore . (array_creation_expression))))

; The language

(namespace_use_clause) @import @source
[(compound_statement) (colon_block) (expression_statement) (parenthesized_expression) (else_clause)] @block
[(declaration_list) (namespace_definition)] @block
[(const_declaration) (property_declaration)] @declarations
[(php_tag) (declare_statement) (use_declaration)] @nothing
[(function_definition) (method_declaration)] @function
[(class_declaration) (trait_declaration) (interface_declaration) (enum_declaration)] @class
[(anonymous_function) (arrow_function)] @lambda
[(const_element . (_) @left (_) @right) (property_element default_value: (_) @right)] @bind
[(assignment_expression) (augmented_assignment_expression)] @bind
[(if_statement) (else_if_clause) (while_statement) (do_statement)] @if
(foreach_statement . (_) @rows . (pair (_) @index (_) @names)) @loop
(foreach_statement . (_) @rows . (_) @names) @loop
(for_statement) @loop
(try_statement) @try
(catch_clause) @catch
(finally_clause) @finally
(switch_statement) @switch
[(case_statement) (default_statement)] @case
[(return_statement) (continue_statement) (break_statement)] @exit
(return_statement (_) @result)
(yield_expression (_) @result.row)
