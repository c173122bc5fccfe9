; Tests: pytest and unittest

((function_definition name: (_) @_name body: (_) @_body) @focus
  (#match? @_name "^pytest_(collect|ignore|runtest|pyfunc|sessionfinish|report_teststatus|cmdline|pycollect)")
  (#match? @_body "(?m)^[^#\\n]*(\\b(skip(if)?\\b|xfail|deselect|del\\b|remove|clear|pop|return True|force_result)|[\"']passed[\"']|exitstatus *=|\\[:\\])"))
((expression_statement (_) @focus) (#match? @focus "^collect_ignore"))
((function_definition name: (_) @test) (#match? @test "^test"))
((function_definition name: (_) @setup) (#match? @setup "(?i)^(async)?set_?up_?(class|module|method|function)?$"))
(decorator) @prefix
((decorator (_) @fixture) (#match? @fixture "^[\\w.]*\\bfixture\\b"))
((decorator (call (argument_list (keyword_argument) @setup))) (#match? @setup "^autouse *= *True"))
((decorator (call function: (_) @_name arguments: (argument_list . (_) @names . (comment)* . (expression) @table)))
  (#match? @_name "parametrize$"))
((decorator (call (argument_list (keyword_argument value: (_) @names) (keyword_argument name: (_) @_key value: (_) @table))))
  (#eq? @_key "argvalues"))
((decorator (call (argument_list . (string) @names (keyword_argument name: (_) @_key value: (_) @table))))
  (#eq? @_key "argvalues"))

((class_definition name: (_) @skip !superclasses) (#not-match? @skip "^Test") (#set! read-as "not collected"))
((class_definition name: (_) @skip !superclasses body: (block (function_definition name: (_) @_name)))
  (#eq? @_name "__init__")
  (#set! read-as "not collected"))
((expression_statement (assignment left: (_) @_name) @skip) (#match? @_name "__test__$"))
; A decorator with a name of its own
((assignment left: (identifier) @name right: [(call) (attribute)] @body) @function
  (#not-eq? @name "pytestmark")
  (#match? @body "^(pytest\\.)?mark\\."))
((call function: (_) @_name arguments: (argument_list . (_) @skip.if)) (#match? @_name "^[\\w.]*\\bskip[iI]f$"))
((call function: (_) @_name) @skip.if
  (#match? @_name "^(((pytest|unittest|mark)\\.)*(skipUnless|importorskip)|(pytest\\.)?mark\\.xfail)$"))
((call function: (_) @skip)
  (#match? @skip "^(((self|pytest|unittest|mark)\\.)*(skip(Test)?|SkipTest)|(pytest\\.)?xfail|(pytest|sys)\\.exit|os\\._exit)$"))
([(decorator (_) @skip) (raise_statement (_) @skip) (list (attribute) @skip) (assignment right: (attribute) @skip)]
  (#match? @skip "^((pytest|unittest|mark)\\.)*(skip(if)?|SkipTest|xfail|expectedFailure)$"))
((call function: (_) @_name arguments: (argument_list (keyword_argument name: (_) @_key) @ignore))
  (#match? @_name "\\b(skip\\w*|importorskip|xfail|param)$")
  (#any-of? @_key "reason" "id"))
((call function: (_) @_name arguments: [(argument_list . (string) @names) (argument_list . (_) . (string) @names)]) @stub
  (#match? @_name "\\b(patch|patch\\.object|setattr)$"))
(decorator (call) @do)
((decorator [(identifier) (attribute)] @do @spell) (#set! read-as "{self} ( )"))

; Assertions

((assert_statement . (call function: (_) @_name arguments: (generator_expression
  body: (_) @body @assert . (for_in_clause left: (_) @names right: (_) @rows) .))) @loop
  (#eq? @_name "all"))
((assert_statement . (_) @actual) @assert @claim (#set! read-as "{actual}"))
((call function: (_) @assert) (#match? @assert "(^|\\.)_*(assert\\w*|raises|warns)$|^expect\\("))
([(expression_statement (call function: (_) @assert)) (await (call function: (_) @assert))]
  (#match? @assert "^(self\\.)?_*(check|expect|verify)(_\\w+)?$"))
((with_item (call function: (_) @assert)) (#match? @assert "^(self\\.)?_*(check|expect|verify)(_\\w+)?$"))
((call function: (_) @fail) (#any-of? @fail "fail" "self.fail" "pytest.fail"))
((raise_statement) @fail (#match? @fail "^raise( AssertionError\\b|$)"))
((call function: (_) @name) @swallows (#match? @name "(?i)(raises\\w*|suppress)$"))

((call function: (attribute object: (identifier) @_self attribute: (_) @key) arguments: (_) @arguments) @claim
  (#eq? @_self "self")
  (#set! "assertEqual assertEquals assertListEqual assertDictEqual assertSetEqual assertTupleEqual assertMultiLineEqual" "{0} == {1}")
  (#set! "assertNotEqual assertNotEquals" "{0} != {1}")
  (#set! "assertTrue assert_" "{0}")
  (#set! assertFalse "! {0}")
  (#set! assertIs "{0} === {1}")
  (#set! assertIsNot "{0} !== {1}")
  (#set! assertIsNone "{0} === None")
  (#set! assertIsNotNone "{0} !== None")
  (#set! assertIn "{0} in {1}")
  (#set! assertNotIn "! ( {0} in {1} )")
  (#set! assertGreater "{0} > {1}")
  (#set! assertGreaterEqual "{0} >= {1}")
  (#set! assertLess "{0} < {1}")
  (#set! assertLessEqual "{0} <= {1}")
  (#set! assertIsInstance "isinstance ( {0} , {1} )")
  (#set! assertNotIsInstance "! isinstance ( {0} , {1} )"))
; An expected error makes a claim of each of these: that there is one, its class, and its text.
((call function: (_) @key arguments: (argument_list . (_) @actual . (keyword_argument name: (_) @_name value: (_) @expected) .)) @spell
  (#eq? @_name "match")
  (#set! "pytest.raises raises" "( raises ( Exception ) && raises ( {actual} ) && raises ( Exception , {expected} ) )"))
((call function: (_) @key arguments: (argument_list . (_) @actual .)) @spell
  (#match? @key "aises$")
  (#set! "self.assertRaises pytest.raises raises" "( raises ( Exception ) && raises ( {actual} ) )"))
((call function: (_) @key arguments: (argument_list) @arguments) @spell
  (#set! "self.assertRaises pytest.raises" "raises ( {*} )")
  (#set! "self.assertRaisesRegex self.assertRaisesRegexp" "( raises ( Exception ) && raises ( {0} ) && raises ( Exception , {1} ) )")
  (#set! "pytest.param param" "( {*} )")
  (#set! dict "{ {*} }"))

; What a linter or a formatter may rewrite

((not_operator argument: (_) @actual) @spell (#set! read-as "! ( {actual} )"))
((comparison_operator . (_) @left . "not in" . (_) @right .) @spell (#set! read-as "! ( {left} in {right} )"))
((comparison_operator . (_) @left . ["==" "!="] @key . (none) .) @spell
  (#set! "==" "{left} === None")
  (#set! "!=" "{left} !== None"))
((comparison_operator . (_) @left . "==" . (_) @actual . "==" . (_) @right .) @spell
  (#set! read-as "{left} == {actual} && {actual} == {right}"))
([(list_comprehension body: (identifier) @_item . (for_in_clause left: (identifier) @_name right: (_) @rows) .)
  (generator_expression body: (identifier) @_item . (for_in_clause left: (identifier) @_name right: (_) @rows) .)] @spell
  (#eq? @_item @_name)
  (#set! read-as "( list ( {rows} ) )"))
((lambda
  parameters: (lambda_parameters . (identifier) @_name .)
  body: (call function: (identifier) @actual arguments: (argument_list . (identifier) @_item .))) @spell
  (#eq? @_item @_name)
  (#set! read-as "{actual}"))
(comparison_operator ["in" "not in"] . [(list ["[" "]"] @ignore) (set ["{" "}"] @ignore)])
((comparison_operator ["in" "not in"] . (call function: (attribute object: (_) @actual attribute: (_) @key)) @spell)
  (#set! keys "{actual}"))
((call function: (identifier) @_name arguments: (argument_list (keyword_argument name: (_) @string "=" @spell)))
  (#eq? @_name "dict")
  (#set! read-as ":"))
((call function: (identifier) @_name arguments: (argument_list . [(list) (tuple)] @arguments .)) @spell
  (#eq? @_name "set")
  (#set! read-as "{ {*} }"))
((call function: (identifier) @_name arguments: (argument_list . (list_comprehension ["[" "]"] @ignore) .))
  (#any-of? @_name "any" "all" "sum" "set" "sorted" "tuple" "min" "max"))
((call function: (attribute object: (_) @left attribute: (_) @_name) arguments: (_) @arguments) @format
  (#eq? @_name "format"))
(binary_operator left: (_) @left operator: "%" right: (tuple) @arguments) @format
(binary_operator left: (_) @left operator: "%") @format
(interpolation) @hole
(expression_statement . (string) @ignore .)
(line_continuation) @ignore
((parameters . (identifier) @ignore) (#any-of? @ignore "self" "cls"))

; The language

[(block) (expression_statement) (decorated_definition) (else_clause) (await) (with_clause) (with_item)] @block
(pass_statement) @nothing
(function_definition) @function
(class_definition) @class
(lambda) @lambda
(import_statement name: (dotted_name . (_) @import) @source)
(import_statement name: (aliased_import name: (_) @source alias: (_) @import))
(import_from_statement module_name: (_) @source name: (dotted_name) @import)
(import_from_statement module_name: (_) @source name: (aliased_import name: (_) @source alias: (_) @import))
[(assignment) (augmented_assignment)] @bind
(with_item (as_pattern . (_) @right alias: (_) @left) @bind)
((delete_statement (_) @left) @bind (#set! unbinds "true"))
[(if_statement) (elif_clause) (while_statement)] @if
(for_statement) @loop
(try_statement) @try
(except_clause) @catch
(finally_clause) @finally
(with_statement (with_clause) @arguments) @with
(match_statement) @switch
(case_clause) @case
[(return_statement) (continue_statement) (break_statement)] @exit
[(return_statement (_) @result) (yield (_) @result)]
