import static org.datavec.api.transform.condition.ConditionOp.*;

import java.io.File;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.TimeUnit;
import java.util.function.UnaryOperator;
import org.datavec.api.records.reader.impl.csv.CSVRecordReader;
import org.datavec.api.split.FileSplit;
import org.datavec.api.transform.*;
import org.datavec.api.transform.analysis.*;
import org.datavec.api.transform.analysis.counter.DoubleAnalysisCounter;
import org.datavec.api.transform.condition.*;
import org.datavec.api.transform.condition.column.*;
import org.datavec.api.transform.condition.string.*;
import org.datavec.api.transform.filter.*;
import org.datavec.api.transform.schema.Schema;
import org.datavec.api.transform.serde.JsonMappers;
import org.datavec.api.transform.transform.categorical.*;
import org.datavec.api.transform.transform.doubletransform.*;
import org.datavec.api.transform.transform.floattransform.*;
import org.datavec.api.transform.transform.integer.*;
import org.datavec.api.transform.transform.normalize.Normalize;
import org.datavec.api.transform.transform.parse.*;
import org.datavec.api.transform.transform.string.*;
import org.datavec.api.transform.transform.time.*;
import org.datavec.api.writable.*;
import org.joda.time.*;
import org.joda.time.format.DateTimeFormat;

/** Records what each kind of step makes of each row of people.csv, and what Joda makes of patterns. */
public class Tables {
    static final DateTimeZone BERLIN = DateTimeZone.forID("Europe/Berlin");
    static final Schema SCHEMA = new Schema.Builder()
        .addColumnString("name", "[\\w ]*", 1, 7).addColumnCategorical("plan", "gold", "basic", "pro")
        .addColumnInteger("age", 0, 120).addColumnDouble("amount", 0.0, null).addColumnString("when")
        .addColumnTime("seen", BERLIN, 0L, null).addColumnString("tags").addColumnLong("count")
        .addColumnFloat("rate").build();
    static final Map<String, Object> CASES = new LinkedHashMap<>();
    static final List<List<Writable>> ROWS = new ArrayList<>();

    public static void main(String[] folders) throws Exception {
        Path here = Path.of(folders[0]), out = Path.of(folders[1]);
        CSVRecordReader reader = new CSVRecordReader();
        reader.initialize(new FileSplit(new File(here.toFile(), "people.csv")));
        while (reader.hasNext()) ROWS.add(reader.next());
        columns();
        numbers();
        strings();
        conditions();
        times();
        Files.writeString(out.resolve("steps.json"), JsonMappers.getMapper().writeValueAsString(CASES));
        Files.writeString(out.resolve("joda.json"), JsonMappers.getMapper().writeValueAsString(joda()));
        Files.writeString(out.resolve("schema.yaml"), SCHEMA.toYaml());
        TransformProcess process = new TransformProcess.Builder(SCHEMA).stringMapTransform("name", Map.of("no", "010"))
            .stringToTimeTransform("when", "yyyy-MM-dd HH:mm:ss", DateTimeZone.forOffsetHours(2))
            .conditionalReplaceValueTransform("name", new Text("né"), new StringColumnCondition("name", Equal, "NaN")).build();
        Files.writeString(out.resolve("process.yaml"), JsonMappers.getMapperYaml().writeValueAsString(process));
        Files.writeString(out.resolve("process.json"), process.toJson());
    }

    static void add(String name, UnaryOperator<TransformProcess.Builder> steps) {
        TransformProcess process = steps.apply(new TransformProcess.Builder(SCHEMA)).build();
        List<Object> rows = new ArrayList<>();
        for (List<Writable> row : ROWS) {
            try {
                List<Writable> result = process.execute(row);
                rows.add(result == null ? "dropped" : result.stream().map(Tables::shown).toArray());
            } catch (RuntimeException error) {
                rows.add("error");
            }
        }
        CASES.put(name, Map.of("process", process.toJson(), "schema", process.getFinalSchema().toJson(), "rows", rows));
    }

    static String shown(Writable cell) {
        return cell instanceof NDArrayWritable
            ? Arrays.toString(((NDArrayWritable) cell).get().toDoubleVector()) : cell.toString();
    }

    static void step(String name, Transform transform) {
        add(name, b -> b.transform(transform));
    }

    static void columns() {
        add("remove", b -> b.removeColumns("age", "name"));
        add("keep", b -> b.removeAllColumnsExceptFor("rate", "plan"));
        add("rename", b -> b.renameColumns(List.of("age", "name"), List.of("name", "who")).renameColumn("plan", "p"));
        add("reorder", b -> b.reorderColumns("rate", "age"));
        add("duplicate", b -> b.duplicateColumns(List.of("rate", "plan"), List.of("first", "second")));
        add("constants", b -> b.addConstantDoubleColumn("d", 2).addConstantIntegerColumn("i", 3).addConstantLongColumn("l", 4)
            .addConstantColumn("s", ColumnType.String, new Text("é")).addConstantColumn("b", ColumnType.Boolean, new BooleanWritable(true))
            .addConstantColumn("f", ColumnType.Float, new FloatWritable(0.1f)));
        add("oneHot", b -> b.categoricalToOneHot("plan"));
        add("toInteger", b -> b.categoricalToInteger("plan"));
        add("toCategorical", b -> b.integerToCategorical("age", new TreeMap<>(Map.of(57, "old", 0, "new"))).categoricalToInteger("age"));
        add("listToCategorical", b -> b.categoricalToInteger("plan").integerToCategorical("plan", List.of("x", "y", "z")));
        add("integerOneHot", b -> b.integerToOneHot("age", -7, 0));
        add("stringToCategorical", b -> b.stringToCategorical("name", List.of("n/a", "ann", "")).categoricalToOneHot("name"));
        add("firstDigit", b -> b.firstDigitTransform("age", "digit").firstDigitTransform("rate", "rate", FirstDigitTransform.Mode.EXCEPTION_ON_INVALID));
    }

    static void numbers() {
        for (MathOp op : MathOp.values()) {
            add("integer" + op, b -> b.integerMathOp("age", op == MathOp.ReverseDivide ? MathOp.Divide : op, -4));
            add("long" + op, b -> b.longMathOp("count", op, 3000000000L));
            add("double" + op, b -> b.doubleMathOp("amount", op, -0.7));
            add("float" + op, b -> b.floatMathOp("rate", op, 0.3f));
            if (op.ordinal() > MathOp.Modulus.ordinal()) continue;
            add("integerColumns" + op, b -> b.addConstantIntegerColumn("k", 5).integerColumnsMathOp("new", op, "k", "age"));
            add("longColumns" + op, b -> b.longColumnsMathOp("new", op, "seen", "count"));
            add("doubleColumns" + op, b -> b.doubleColumnsMathOp("new", op, "rate", "count"));
            add("floatColumns" + op, b -> b.floatColumnsMathOp("new", op, "amount", "rate"));
        }
        for (MathFunction function : MathFunction.values())
            add("function" + function, b -> b.duplicateColumn("rate", "d").doubleMathFunction("d", function).floatMathFunction("rate", function));
        add("threeColumns", b -> b.doubleColumnsMathOp("new", MathOp.Multiply, "amount", "rate", "count"));
        add("convert", b -> b.convertToDouble("amount").convertToString("amount").convertToDouble("rate").convertToInteger("rate"));
        add("convertText", b -> b.convertToInteger("age").transform(new ConvertToFloat("amount")));
        add("parse", b -> b.removeAllColumnsExceptFor("age", "amount").convertToString("age").transform(new ParseDoubleTransform()));
        step("emptyInteger", new ReplaceEmptyIntegerWithValueTransform("age", 30));
        step("invalidInteger", new ReplaceInvalidWithIntegerTransform("age", 30));
        step("minMax", new MinMaxNormalizer("amount", 1, 90, -1, 1));
        step("standardize", new StandardizeNormalizer("amount", 3, 7));
        step("subtractMean", new SubtractMeanNormalizer("age", 3.5));
        DoubleAnalysisCounter counter = new DoubleAnalysisCounter();
        for (double value : new double[] {-2, 3, -2, 90.5}) counter.add(new DoubleWritable(value));
        Schema alone = new Schema.Builder().addColumnDouble("amount").build();
        DataAnalysis analysis = new DataAnalysis(alone, DataVecAnalysisUtils.convertCounters(List.of(counter), new double[1][2], alone.getColumnTypes()));
        for (Normalize kind : Normalize.values()) add("normalize" + kind, b -> b.normalize("amount", kind, analysis));
        step("log2", new Log2Normalizer("amount", 30, -2, 0.5));
    }

    static void strings() {
        add("append", b -> b.appendStringColumnTransform("plan", "!"));
        add("whiteSpace", b -> b.stringRemoveWhitespaceTransform("name"));
        add("map", b -> b.stringMapTransform("name", new TreeMap<>(Map.of("ann", "Ann", "", "none"))));
        add("replace", b -> b.replaceStringTransform("name", new TreeMap<>(Map.of("(\\w)(\\w)", "$2\\$$1", "[\\p{Punct}&&[^$]]", "\\\\", "\\Q$\\E", "."))));
        step("upper", new ChangeCaseStringTransform("name", ChangeCaseStringTransform.CaseType.UPPER));
        step("lower", new ChangeCaseStringTransform("name"));
        add("concatenate", b -> b.convertToDouble("rate").transform(new ConcatenateStringColumns("new", "-", "rate", "plan")));
        step("except", new MapAllStringsExceptListTransform("plan", "other", List.of("gold", "pro")));
        step("emptyString", new ReplaceEmptyStringTransform("amount", "0"));
        step("set", new StringListToCategoricalSetTransform("tags", List.of("A", "B", "C"), List.of("a", "b", "c"), ";"));
        step("counts", new StringListToCountsNDArrayTransform("tags", List.of("c", "b", "a"), ";", false, true));
        step("binary", new StringListToCountsNDArrayTransform("tags", "bag", List.of("c", "b", "a"), ";", true, false));
    }

    static void conditions() {
        Map<String, Condition> all = new LinkedHashMap<>();
        for (ConditionOp op : List.of(LessThan, LessOrEqual, GreaterThan, GreaterOrEqual, Equal, NotEqual)) {
            all.put("integer" + op, new IntegerColumnCondition("age", op, 0));
            all.put("float" + op, new FloatColumnCondition("rate", op, 0.1f));
        }
        all.put("double", new DoubleColumnCondition("amount", GreaterThan, 75));
        all.put("doubleSet", new DoubleColumnCondition("amount", NotInSet, Set.of(75.09)));
        all.put("long", new LongColumnCondition("count", InSet, new TreeSet<>(Set.of(9000000000L, 7L))));
        all.put("time", new TimeColumnCondition("seen", LessThan, 1611622800001L));
        all.put("category", new CategoricalColumnCondition("plan", NotInSet, new TreeSet<>(Set.of("gold", "pro"))));
        all.put("string", new StringColumnCondition("amount", Equal, "NaN"));
        all.put("empty", new StringColumnCondition("name", Equal, ""));
        all.put("regex", new StringRegexColumnCondition("name", "\\w+( \\w+)?"));
        all.put("nan", new NaNColumnCondition("rate"));
        all.put("infinite", new InfiniteColumnCondition("rate"));
        all.put("null", new NullWritableColumnCondition("name"));
        all.put("trivial", new TrivialColumnCondition("name"));
        for (String column : SCHEMA.getColumnNames()) all.put("invalid_" + column, new InvalidValueColumnCondition(column));
        Condition invalid = new InvalidValueColumnCondition("age"), old = new IntegerColumnCondition("age", GreaterThan, 50);
        all.put("or", BooleanCondition.OR(invalid, old));
        all.put("and", BooleanCondition.AND(BooleanCondition.NOT(invalid), old));
        all.put("xor", BooleanCondition.XOR(invalid, all.get("category")));
        all.forEach((name, condition) -> add("filter_" + name, b -> b.filter(condition)));
        add("anyInvalid", b -> b.filter(new FilterInvalidValues()));
        add("someInvalid", b -> b.filter(new FilterInvalidValues("amount", "plan")).categoricalToInteger("plan"));
        add("invalidAfterMath", b -> b.integerMathOp("age", MathOp.ReverseSubtract, 10).filter(new FilterInvalidValues("age")));
        add("numColumns", b -> b.filter(new InvalidNumColumns(SCHEMA)));
        add("replaceIf", b -> b.conditionalReplaceValueTransform("age", new IntWritable(1), invalid));
        add("replaceWithNull", b -> b.conditionalReplaceValueTransform("name", NullWritable.INSTANCE, invalid).filter(all.get("null")));
        add("replaceEither", b -> b.conditionalReplaceValueTransformWithDefault("name", new Text("y"), new DoubleWritable(0), invalid));
        add("copyIf", b -> b.conditionalCopyValueTransform("age", "count", invalid));
    }

    static void times() throws Exception {
        add("parseTime", b -> b.stringToTimeTransform("when", "YYYY-MM-dd HH:mm:ss", BERLIN));
        add("parseLocale", b -> b.stringToTimeTransform("when", "YYYY-MM-dd HH:mm:ss", DateTimeZone.forOffsetHoursMinutes(-3, 30), Locale.US));
        step("guessTime", new StringToTimeTransform("when", TimeZone.getTimeZone("America/New_York")));
        add("timeMath", b -> b.timeMathOp("seen", MathOp.Subtract, 36, TimeUnit.HOURS).timeMathOp("seen", MathOp.ScalarMax, 5, TimeUnit.MILLISECONDS));
        DeriveColumnsFromTimeTransform.Builder derived = new DeriveColumnsFromTimeTransform.Builder("seen").insertAfter("name");
        for (var method : new TreeMap<>(Arrays.stream(DateTimeFieldType.class.getMethods())
                .filter(m -> m.getReturnType() == DateTimeFieldType.class).collect(java.util.stream.Collectors.toMap(m -> m.getName(), m -> m))).values())
            derived.addIntegerDerivedColumn(method.getName(), (DateTimeFieldType) method.invoke(null));
        derived.addStringDerivedColumn("text", "EEE EEEE e, MMM MMMM MM M d D yy yyyy x w C G 'o''c' h K k a H:mm:ss.SS SSSS Z ZZ ZZZ", DateTimeZone.forID("Asia/Kolkata"));
        step("derive", derived.build());
    }

    static List<Object> joda() {
        String[][] cases = {
            {"yyyyMMdd", "20210307", "2021037", "20211307"}, {"dd/MM/yy", "07/03/21", "7/3/1999", "07/03/75", "31/02/21"},
            {"yyMMddHHmm", "2103071405"}, {"MMM d, yyyy", "Mar 7, 2021", "march 7, 2021", "MAR 7, 2021"},
            {"d MMMM yyyy h:mm a", "7 July 2021 12:05 AM", "7 Jul 2021 12:05 pm", "7 July 2021 13:05 PM"},
            {"yyyy-MM-dd hh:mm", "2021-07-07 12:30", "2021-07-07 03:30"}, {"yyyy-MM-dd kk", "2021-07-07 24"},
            {"yyyy-MM-dd KK a", "2021-07-07 00 PM"}, {"HH:mm", "14:05", "24:00"}, {"MM-dd", "02-29"}, {"yyyy", "2021"}, {"yyyy-DDD", "2020-366"},
            {"yyyy-MM-dd'T'HH:mm:ss.SSSZ", "2021-07-07T01:02:03.4+0530", "2021-07-07t01:02:03.456Z", "2021-07-07T01:02:03.4567Z"},
            {"yyyy-MM-dd HH:mm:ss.SSSSSSZZ", "2021-07-07 01:02:03.456789-08:00", "2021-07-07 01:02:03.000001-08"},
            {"yyyy-MM-dd HH ZZZ", "2021-07-07 01 Asia/Tokyo"}, {"EEE MMM dd HH:mm:ss z yyyy", "Wed Jul 07 01:02:03 PST 2021", "Wed Jul 07 01:02:03 UTC 2021"},
            {"EEE, d MMM yyyy", "Wed, 7 Jul 2021", "Monday, 7 Jul 2021"}, {"xxxx-'W'ww-e", "2020-W53-7"},
            {"YYYY-mm-DD", "2021-07-09"}, {"yyyy-MM-DD", "2021-07-09"}, {"yyyy-MM-dd HH:MM", "2021-07-09 10:11"}, {"yyyy-MM-dd HH:mm a", "2021-07-09 03:11 PM"},
        };
        List<Object> results = new ArrayList<>();
        for (String[] texts : cases) {
            for (String text : Arrays.copyOfRange(texts, 1, texts.length)) {
                Long millis = null;
                try {
                    millis = DateTimeFormat.forPattern(texts[0]).withZone(BERLIN).parseMillis(text);
                } catch (IllegalArgumentException refused) {
                    // recorded as null
                }
                results.add(Arrays.asList(texts[0], text, millis));
            }
        }
        return results;
    }
}
