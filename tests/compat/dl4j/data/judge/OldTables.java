import java.nio.file.*;
import java.util.*;
import org.datavec.api.transform.*;
import org.datavec.api.transform.condition.ConditionOp;
import org.datavec.api.transform.condition.column.*;
import org.datavec.api.transform.filter.*;
import org.datavec.api.transform.schema.Schema;
import org.datavec.api.transform.transform.time.DeriveColumnsFromTimeTransform;
import org.datavec.api.writable.*;
import org.joda.time.*;

/** Records one process as an older release writes it, and what it makes of a row. */
public class OldTables {
    public static void main(String[] folders) throws Exception {
        Schema schema = new Schema.Builder().addColumnsString("id", "when").addColumnCategorical("plan", "gold", "pro")
            .addColumnInteger("age", 0, 120).addColumnDouble("amount").addColumnTime("seen", DateTimeZone.forID("Asia/Tokyo")).build();
        TransformProcess process = new TransformProcess.Builder(schema)
            .filter(new ConditionFilter(new CategoricalColumnCondition("plan", ConditionOp.NotInSet, new HashSet<>(List.of("pro")))))
            .filter(new FilterInvalidValues("age"))
            .conditionalReplaceValueTransform("amount", new DoubleWritable(0), new DoubleColumnCondition("amount", ConditionOp.LessThan, 0))
            .conditionalReplaceValueTransform("id", new Text("né"), new StringColumnCondition("id", ConditionOp.Equal, ""))
            .stringToTimeTransform("when", "YYYY-MM-dd HH:mm", DateTimeZone.forID("Europe/Berlin")).renameColumn("when", "time")
            .transform(new DeriveColumnsFromTimeTransform.Builder("time").addIntegerDerivedColumn("hour", DateTimeFieldType.hourOfDay()).build())
            .integerMathOp("age", MathOp.Divide, 10).doubleColumnsMathOp("sum", MathOp.Add, "age", "amount")
            .categoricalToOneHot("plan").removeColumns("seen").reorderColumns("sum").build();
        List<Writable> row = new ArrayList<>();
        for (String cell : ",2012-07-01 09:30,pro,57,-3.5,0".split(",")) row.add(new Text(cell));
        Path stem = Path.of(folders[1], System.getProperty("oracle.release"));
        Files.writeString(Path.of(stem + ".json"), process.toJson());
        Files.writeString(Path.of(stem + ".yaml"), process.toYaml());
        Files.writeString(Path.of(stem + ".txt"), process.execute(row).toString());
    }
}
