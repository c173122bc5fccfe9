; Tests: JUnit, TestNG, `kotlin.test` and Kotest

((annotation) @test (#match? @test "^@(\\[.*|[\\w.]*)\\b(Test|ParameterizedTest|RepeatedTest|TestFactory|TestTemplate|Theory|Property|ArchTest)\\b"))
((class_declaration (delegation_specifiers) @_base (class_body (function_declaration name: (_) @test)))
  (#match? @_base "\\bTestCase\\b")
  (#match? @test "^test"))
((annotation) @setup (#match? @setup "^@(\\[.*|[\\w.]*)\\b(Before|After)(Each|All|Class|Method|Test)?\\b"))
((annotation (_ (value_arguments (value_argument) @throws))) (#match? @throws "^expected(Exceptions)?\\s*="))
((annotation (_ (value_arguments (value_argument (string_literal) @provider)))) @_mark
  (#match? @_mark "^@(Method|Field)Source|dataProvider\\s*="))
((function_declaration (modifiers (annotation) @_mark) name: (_) @provider) (#eq? @_mark "@MethodSource"))
((annotation (_ (user_type) @_name (value_arguments (value_argument [(collection_literal) (multiline_string_literal)] @table))))
  (#match? @_name "(Value|Csv|Enum)Source$"))
((annotation (_ (user_type) @_name (value_arguments (value_argument . (string_literal) @row)))) (#eq? @_name "CsvSource"))
((annotation) @row (#match? @row "^@(CsvFile|Null|Empty|NullAndEmpty|Arguments|Enum(?![^\\[]*\\[))Source"))
((annotation (_ (user_type) @_name (value_arguments (value_argument [
  (string_literal) @custom (multiline_string_literal) @custom (collection_literal (string_literal) @custom)]))))
  (#eq? @_name "CsvSource"))
((function_declaration name: (_) @supplier) (#match? @supplier "(?i)provide|source|data|cases|arguments|parameters"))

((call_expression . (call_expression . (identifier) @_name (value_arguments . (value_argument (string_literal)) @name))) @test
  (#match? @_name "(?i)^[xf]?(test|it|should|then|scenario|expect)$"))
((call_expression . (call_expression . (identifier) @_name (value_arguments . (value_argument (string_literal)) @name))) @suite
  (#match? @_name "(?i)^[xf]?(describe|context|given|feature|and)$"))
(call_expression . (string_literal) @name (annotated_lambda)) @test
(call_expression . (call_expression . (navigation_expression . [
  (string_literal) @name
  (call_expression (value_arguments . (value_argument (string_literal)) @name))] (identifier) @_config)) (annotated_lambda)
  (#eq? @_config "config")) @test
[(infix_expression . (string_literal) @name (lambda_literal)) (binary_expression left: (string_literal) @name right: (lambda_literal))] @suite

((annotation) @skip (#match? @skip "^@(\\[.*|[\\w.]*)\\b(Disabled|Ignored?)\\b"))
((annotation) @skip.if
  (#match? @skip.if "^@(\\[.*|[\\w.]*)\\b((Dis|En)abled\\w|(Tag|Category)\\b.*(?i:skip|ignore|disable|flaky|broken|quarantine|manual|wip\\b))"))
((value_arguments (value_argument) @skip.if) (#match? @skip.if "^enabled(\\s*=\\s*+(?!true)|(OrReason)?If\\b)"))
((modifiers [(visibility_modifier) (inheritance_modifier)] @skip) (#any-of? @skip "private" "abstract"))
((class_declaration (modifiers) @skip) (#match? @skip "(?s)^(?!.*Nested).*\\binner\\b") (#set! read-as "not nested"))
((call_expression . (_) @skip)
  (#match? @skip "^((\\w+\\.)?assum(e[A-Z]\\w*|ingThat)|abort|exitProcess|System\\.exit|x(test|it|should|[tT]hen|scenario|expect|describe|context|[gG]iven|feature))$"))
((throw_expression) @skip (#match? @skip "^throw (Skip|TestAborted|Assumption)"))
((call_expression (annotated_lambda)) @skip (#match? @skip "^(\\w+\\()?\"!") (#set! read-as "disabled"))
((call_expression . (_) @focus (annotated_lambda)) (#match? @focus "^((\\w+\\()?\"f:|f(test|it|describe|context)\\()"))

; Assertions

(throw_expression) @fail
((call_expression . (_) @fail) (#match? @fail "^(\\w+\\.)?fail$"))
((call_expression . (_) @inline)
  (#match? @inline "^(assertAll|assertSoftly|runTest|runBlocking\\w*|run|with|withClue|testApplication|(before|after)\\w*)$|\\.(use|apply|also|run)$"))
((identifier) @assert (#match? @assert "^`?(\\w*[aA]ssert|andExpect|expect(?!ed)|(coV|v)erify|should|statusCode$)"))
((call_expression . (identifier) @assert) (#match? @assert "^(check(?![a-z])|then)"))

((infix_expression . (_) @actual . (identifier) @key . (_) @expected) @claim
  (#set! shouldBe "{actual} == {expected}")
  (#set! shouldNotBe "{actual} != {expected}"))
((call_expression
  . (navigation_expression . (call_expression . (_) @_name (value_arguments) @actual) (identifier) @key)
  (value_arguments) @arguments) @claim
  (#match? @_name "\\bassertThat$")
  (#set! isEqualTo "{actual} == {0}")
  (#set! isTrue "{actual}")
  (#set! isFalse "! {actual}")
  (#set! isNull "{actual} == null")
  (#set! isNotNull "{actual} != null"))
((call_expression . (_) @key (value_arguments) @arguments) @claim
  (#set! extract "^(?:\\w+\\.)*(\\w+)$")
  (#set! message-first "true")
  (#set! assertEquals "{1} == {0}")
  (#set! assertNotEquals "{1} != {0}")
  (#set! "assert assertTrue" "{0}")
  (#set! assertFalse "! {0}")
  (#set! assertNull "{0} == null")
  (#set! assertNotNull "{0} != null")
  (#set! assertSame "{1} === {0}"))

((unary_expression argument: (_) @actual operator: "!!") @spell (#set! read-as "{actual}"))

; The language

(import (qualified_identifier) @import @source)
((call_expression . (navigation_expression . (_) @rows (identifier) @_method) (annotated_lambda (lambda_literal) @body)) @loop
  (#eq? @_method "forEach"))
[(block) (function_body) (class_body) (anonymous_initializer) (companion_object) (annotated_expression)] @block
[(package_header) (lambda_parameters)] @nothing
(function_declaration) @function
[(class_declaration) (object_declaration)] @class
((lambda_literal) @lambda @body (#set! implicit-parameter "it"))
(property_declaration [(variable_declaration) (multi_variable_declaration)] @left . (_) @right) @bind
(assignment) @bind
(if_expression "else" . (_) @alternative) @if
[(if_expression) (while_statement) (do_while_statement)] @if
(for_statement [(variable_declaration) (multi_variable_declaration)] @names . (_) @rows . (_) @body) @loop
(try_expression) @try
(catch_block) @catch
(finally_block) @finally
(when_expression) @switch
(when_entry) @case
(return_expression) @exit
((block (identifier) @exit) (#any-of? @exit "continue" "break") (#set! read-as "continue"))
[(return_expression (_) @result) (function_body (call_expression) @result)]
