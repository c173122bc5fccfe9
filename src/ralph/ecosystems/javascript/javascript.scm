; Tests: Jest, Vitest, Mocha, Playwright, `node:test`, AVA, QUnit, Deno and Bun

((call_expression function: (member_expression) @inline)
  (#match? @inline "^(test\\.(before|after)(Each|All)?|\\w+\\.step)$"))
((call_expression function: (identifier) @inline) (#match? @inline "^(before|after)(Each|All)?$"))
((call_expression function: (_) @_name) @suite
  (#match? @_name "^((t|Deno|QUnit|test)\\.)?[xf]?(describe|suite|context)(\\s*\\.(?!before|after|use|extend)\\w+)*(?![\\w$\\s.])"))
((call_expression function: (_) @_name) @test
  (#match? @_name "^((t|Deno|QUnit)\\.)?[xf]?(test|it|specify)(\\s*\\.(?!before|after|step|use|extend|describe)\\w+)*(?![\\w$\\s.])"))
((call_expression function: (_) @_name arguments: (template_string) @table @custom) (#match? @_name "\\.(each|for)$"))
((call_expression function: (call_expression function: (_) @_name arguments: (arguments) @table))
  (#match? @_name "\\.(each|for)$"))

((member_expression object: (_) @_owner property: (_) @skip)
  (#any-of? @skip "skip" "todo" "failing" "fails" "fixme" "ignore")
  (#match? @_owner "^(t|this|ctx|context|test|it|describe|suite|specify|Deno|QUnit)(\\.\\w+)*$"))
((member_expression object: (_) @_owner property: (_) @focus)
  (#eq? @focus "only")
  (#match? @_owner "^(t|context|test|it|describe|suite|specify|Deno|QUnit)(\\.\\w+)*$"))
((call_expression function: (member_expression) @_name) @skip.if (#match? @_name "^(test|it|describe|suite)[\\w.]*\\.(skipIf|runIf|if)$"))
((call_expression function: (_) @skip) (#match? @skip "^(x(test|it|specify|describe|context)(\\.each)?|pending|process\\.exit)$"))
((call_expression function: (_) @focus) (#match? @focus "^f(test|it|describe)(\\.each)?$"))
((call_expression function: (_) @_name arguments: (arguments (object (_) @skip.if)))
  (#match? @skip.if "^(skip|todo|fails|ignore)\\b(?!\\s*:\\s*false)")
  (#match? @_name "^((t|Deno)\\.)?(test|it|describe|suite)\\b")
  (#set! extract "^\\w+(?:\\s*:[^\"'`]*\\w)?"))
((call_expression function: (_) @_name arguments: (arguments (object (_) @focus)))
  (#match? @focus "^only\\b(?!\\s*:\\s*false)")
  (#match? @_name "^((t|Deno)\\.)?(test|it|describe|suite)\\b"))
((call_expression function: (member_expression) @_name arguments: (arguments . (_) . (_) @names)) @stub
  (#match? @_name "^(jest|vi|(t\\.)?mock|sinon)\\.(mock|doMock|spyOn|method|module|stub)$")
  (#set! extract "\\w+"))
((call_expression function: (member_expression) @_name arguments: (arguments . (_) .)) @stub
  (#match? @_name "^(jest|vi)\\.(mock|doMock)$"))

; Assertions

(throw_statement) @fail
((call_expression function: (_) @fail) (#match? @fail "^((assert|t|expect|done)\\.)?fail$"))
((call_expression function: (_) @assert)
  (#match? @assert "^(\\w*[aA]ssert|expect(?!ed)|(check|verify)(?![a-z])|t\\.(is|not|true|false|ok|\\w*[eE]qual|throws\\w*)$)|\\.(expect|assert\\w*(\\.\\w+)?)$"))
([(expression_statement (call_expression function: (identifier) @assert))
  (await_expression (call_expression function: (identifier) @assert))]
  (#match? @assert "^(ok|is|match|throws|rejects|doesNot(Match|Throw|Reject)|(not|deep|strict|partial)?(Deep)?(Strict)?[eE]qual)$"))
((property_identifier) @assert (#eq? @assert "should"))
((expression_statement (call_expression function: (_) @unawaited))
  (#match? @unawaited "\\.(rejects|resolves|eventually|throwsAsync)\\b"))

((call_expression
  function: (member_expression object: (call_expression function: (identifier) @_name arguments: (_) @actual) property: (_) @key)
  arguments: (_) @arguments) @claim
  (#eq? @_name "expect")
  (#set! toBe "{actual} === {0}")
  (#set! toEqual "{actual} <equal> {0}")
  (#set! toStrictEqual "{actual} <strictly-equal> {0}")
  (#set! toBeNull "{actual} === null")
  (#set! toBeUndefined "{actual} === undefined")
  (#set! toBeTruthy "{actual}")
  (#set! toBeFalsy "! {actual}")
  (#set! toHaveLength "{actual} . length === {0}")
  (#set! "toThrow toThrowError" "raises {actual} && raises ( {actual} , {0} )"))
((call_expression
  function: (member_expression object: (call_expression function: (identifier) @_name arguments: (_) @actual) property: (_) @key)) @claim
  (#any-of? @key "toThrow" "toThrowError")
  (#eq? @_name "expect")
  (#set! "toThrow toThrowError" "raises {actual}"))
((call_expression function: (_) @key arguments: (_) @arguments) @claim
  (#match? @key "(assert|ok|[eE]qual)$")
  (#set! extract "^(?:(?:t\\.)?assert\\.(?:strict\\.)?|t\\.)?(\\w+)$")
  (#set! "assert ok" "{0}")
  (#set! equal "{0} == {1}")
  (#set! strictEqual "{0} === {1}")
  (#set! deepEqual "{0} <equal> {1}")
  (#set! deepStrictEqual "{0} <strictly-equal> {1}"))

; What a linter or a formatter may rewrite

((shorthand_property_identifier) @spell (#set! read-as "{self} : {self}"))
(template_substitution) @hole

; The language

(import_statement (import_clause [(identifier) @import (namespace_import (_) @import)]) source: (_) @source)
(import_statement (import_clause (named_imports (import_specifier) @import)) source: (_) @source)
((variable_declarator
  name: [(identifier) @import (object_pattern (_) @import)]
  value: (call_expression function: (identifier) @_name arguments: (_) @source)) @do
  (#eq? @_name "require"))
((call_expression function: (member_expression object: (_) @rows property: (_) @_method) arguments: (arguments . (_) @body)) @loop
  (#eq? @_method "forEach"))
[(statement_block) (expression_statement) (parenthesized_expression) (await_expression) (else_clause)] @block
[(class_body) (export_statement) (labeled_statement) (variable_declaration) (lexical_declaration)] @block
[(function_declaration) (generator_function_declaration)] @function
(method_definition) @method
(class_declaration) @class
[(arrow_function) (function_expression) (generator_function)] @lambda
[(variable_declarator) (assignment_expression) (augmented_assignment_expression)] @bind
[(if_statement) (while_statement) (do_statement)] @if
[(for_statement) (for_in_statement)] @loop
(try_statement) @try
(catch_clause) @catch
(finally_clause) @finally
(switch_statement) @switch
[(switch_case) (switch_default)] @case
[(return_statement) (continue_statement) (break_statement)] @exit
