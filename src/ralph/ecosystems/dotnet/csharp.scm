; Tests: xUnit, NUnit and MSTest

((attribute name: (_) @test) (#match? @test "\\b(\\w*(Fact|Theory)|Test|TestCase|TestCaseSource|(Data)?TestMethod)(Attribute)?$"))
((attribute name: (_) @setup) (#match? @setup "\\b((OneTime)?(SetUp|TearDown)|(Test|Class)(Initialize|Cleanup))$"))
(constructor_declaration name: (_) @setup)
((attribute name: (_) @_name) @throws (#eq? @_name "ExpectedException"))
((attribute name: (_) @_name (attribute_argument_list) @row) (#any-of? @_name "InlineData" "TestCase" "DataRow" "Arguments"))
((attribute name: (_) @_name (attribute_argument_list . (_) @provider))
  (#any-of? @_name "MemberData" "ClassData" "TestCaseSource" "DynamicData" "MethodDataSource"))
((attribute name: (_) @_name (attribute_argument_list . (_) @_class . (attribute_argument !name) @provider))
  (#eq? @_name "TestCaseSource")
  (#match? @_class "^typeof"))
((attribute_argument name: (_) @_name) @ignore (#match? @_name "^((Test|Display)Name|Description)$"))
([(method_declaration returns: (_) @_type name: (_) @supplier) (property_declaration type: (_) @_type name: (_) @supplier)]
  (#match? @_type "Data|object\\??\\["))

((attribute name: (_) @skip) (#match? @skip "\\b(Ignore|Explicit|Skip)$"))
((attribute_argument name: (_) @skip) (#match? @skip "^(Skip\\w*|Ignore|Explicit)$"))
((attribute) @skip.if
  (#match? @skip.if "^(Platform\\b|(Trait|(Test)?Category)\\b.*(?i:skip|ignore|disable|flaky|broken|quarantine|manual|wip\\b))"))
([(method_declaration name: (_) @skip) (class_declaration name: (_) @skip)] @_declaration
  (#not-match? @_declaration "^(\\s*(\\[(\"[^\"]*\"|[^\"\\[\\]]|\\[[^\\]]*\\])*+\\]|[/#].*+))*+[\\w\\s]*\\bpublic\\b")
  (#set! read-as "not public"))
((class_declaration (modifier) @skip) (#eq? @skip "abstract"))
((method_declaration (modifier) @skip returns: (_) @_type) (#eq? @skip "async") (#eq? @_type "void"))
((class_declaration name: (_) @skip body: (_) @_body) @_class
  (#match? @_body "\\[TestMethod")
  (#not-match? @_class "^[^{]*TestClass")
  (#set! read-as "no test class"))
((invocation_expression function: (_) @skip)
  (#match? @skip "^(Assert\\.(Ignore|Inconclusive|Pass|Skip\\w*)$|(Skip|Assume)\\.|Environment\\.Exit$)"))
((throw_statement) @skip (#match? @skip "^throw new \\w*(Skip|Ignore|Inconclusive)"))

; Assertions: also FluentAssertions, Shouldly and the mocking libraries

(throw_statement) @fail
((invocation_expression function: (_) @fail) (#eq? @fail "Assert.Fail"))
((invocation_expression function: (_) @inline) (#match? @inline "^Assert\\.Multiple"))
((invocation_expression function: (_) @assert)
  (#match? @assert "^(\\w*[aA]ssert|expect(?!ed)|(check|[vV]erify)(?![a-z]))|\\.(Should|Verify|Received|DidNotReceive|MustHaveHappened|Assert)\\w*(<.*>)?$"))
((expression_statement (invocation_expression function: (_) @unawaited)) (#match? @unawaited "Throws?\\w*Async\\b"))

((invocation_expression
  function: (_) @_name
  arguments: (argument_list . (_) @actual . (argument (invocation_expression function: (_) @key arguments: (_) @arguments)))) @claim
  (#eq? @_name "Assert.That")
  (#set! "Is.EqualTo" "{actual} == {0}"))
((invocation_expression function: (_) @_name arguments: (argument_list . (_) @actual . (_) @key)) @claim
  (#eq? @_name "Assert.That")
  (#set! "Is.True" "{actual}")
  (#set! "Is.False" "! {actual}")
  (#set! "Is.Null" "{actual} == null")
  (#set! "Is.Not.Null" "{actual} != null"))
((invocation_expression
  function: (member_access_expression
    expression: (invocation_expression function: (member_access_expression expression: (_) @actual name: (_) @_name))
    name: (_) @key)
  arguments: (_) @arguments) @claim
  (#eq? @_name "Should")
  (#set! Be "{actual} == {0}")
  (#set! BeTrue "{actual}")
  (#set! BeFalse "! {actual}")
  (#set! BeNull "{actual} == null"))
((invocation_expression function: (member_access_expression expression: (_) @actual name: (_) @key) arguments: (_) @arguments) @claim
  (#match? @key "^Should")
  (#set! ShouldBe "{actual} == {0}")
  (#set! ShouldBeTrue "{actual}")
  (#set! ShouldBeFalse "! {actual}")
  (#set! ShouldBeNull "{actual} == null"))
((invocation_expression function: (_) @key arguments: (_) @arguments) @claim
  (#match? @key "Assert")
  (#set! extract "^(?:Classic)?Assert\\.(\\w+)$")
  (#set! "Equal AreEqual" "{1} == {0}")
  (#set! "NotEqual AreNotEqual" "{1} != {0}")
  (#set! "True IsTrue" "{0}")
  (#set! "False IsFalse" "! {0}")
  (#set! "Empty IsEmpty" "{0} . Count == 0")
  (#set! "Null IsNull" "{0} == null")
  (#set! "NotNull IsNotNull" "{0} != null"))
((invocation_expression function: (_) @key arguments: (argument_list . (_) .) @arguments) @claim
  (#eq? @key "Assert.Single")
  (#set! "Assert.Single" "{0} . Count == 1"))
((implicit_array_creation_expression (initializer_expression) @arguments) @spell (#set! read-as "[ {*} ]"))
(postfix_unary_expression "!" @ignore)
[(preproc_region) (preproc_endregion) (preproc_pragma) (preproc_nullable)] @ignore

; The language

(using_directive [(identifier) (qualified_name)] @import @source)
((invocation_expression
  function: (member_access_expression expression: (_) @rows name: (_) @_method)
  arguments: (argument_list . (argument (lambda_expression) @body))) @loop
  (#eq? @_method "ForEach"))
[(block) (expression_statement) (await_expression) (arrow_expression_clause) (using_statement) (lock_statement)] @block
[(declaration_list) (global_statement) (namespace_declaration) (file_scoped_namespace_declaration)] @block
[(local_declaration_statement) (field_declaration) (variable_declaration)] @declarations
(preproc_if) @region
(preproc_endif) @region.end
(property_declaration value: (_) @body) @function
[(method_declaration) (constructor_declaration) (local_function_statement)] @function
[(class_declaration) (struct_declaration) (interface_declaration) (record_declaration)] @class
[(lambda_expression) (anonymous_method_expression)] @lambda
(variable_declarator . (_) @left (_) @right .) @bind
(assignment_expression) @bind
[(if_statement) (while_statement) (do_statement)] @if
[(for_statement) (foreach_statement)] @loop
(try_statement) @try
(catch_clause) @catch
(finally_clause) @finally
(switch_statement) @switch
(switch_section) @case
[(return_statement) (continue_statement) (break_statement)] @exit
[(return_statement (_) @result) (arrow_expression_clause (_) @result) (property_declaration accessors: (_) value: (_) @result)]
(yield_statement (_) @result.row)
