package idioms

import org.deeplearning4j.nn.conf.layers.{DenseLayer => Dense}
import org.deeplearning4j.nn.conf.{MultiLayerConfiguration, NeuralNetConfiguration}
import org.nd4j.linalg.activations.Activation
import org.nd4j.linalg.learning.config._
import scala.collection.mutable.ListBuffer

case class Block(width: Int, repeats: Int = 2, extra: Option[Int] = None)

trait Sided {
  val corners = 4
  def side: Int
  def around = side * corners
}

abstract class Shape(factor: Int) extends Sided {
  def area: Int = side * factor
}

class Square(val side: Int) extends Shape(3) {
  val doubled = side * 2
  var set = 0
  set = doubled + 1
  def this() = this(5)
  override def area = super.area + set
}

object Square {
  val Extra = 7
  def apply(side: Int) = new Square(side + 1)
}

object Fixed extends Shape(2) {
  def side = 11
}

object Size extends Enumeration {
  val Small, Large = Value
}

object Settings {
  lazy val late = early + 1
  val early = 6
  private var counter = 0
  def next(): Int = { counter += 1; counter }
}

/** Each layer's width is the result of one idiom. */
object Idioms extends App {
  import Settings._

  def scaled(n: Int, by: Int = 2, plus: Int = 5) = n * by + plus
  def total(sizes: Int*): Int = sizes.sum
  def curried(n: Int)(f: Int => Int) = f(n)
  def describe(n: Int) = n match {
    case 0 | 1 => 1
    case small if small < 4 => small * 10
    case _ => 3
  }
  def dense(width: Int) = new Dense.Builder().nIn(1).nOut(width)

  val sizes = Array(3, 5, 7)
  val widths = ListBuffer(late, scaled(3), scaled(3, plus = 1), scaled(by = 5, n = 2))
  widths += total(sizes: _*)
  widths += curried(4)(_ * 3)
  widths += new Square().area
  widths += Square(1).doubled + Square.Extra
  widths += Fixed.area + Fixed.around
  widths += 20 + -sizes.length * 2
  widths += (if (sizes.nonEmpty) sizes(1) else 1)
  widths += 7 / 2 + (7 / 2.0 * 2).toInt + (1 << 3) + 7 % 4 + math.pow(2, 3).toInt + (2 max 9)
  widths += describe(2) + describe(9) + describe(1)
  widths += (Size.Large match { case Size.Small => 1; case Size.Large => 2 })
  for (i <- 1 to 7 by 3) widths += i
  for (i <- 6 until 1 by -4) widths += i
  for (i <- 1 until 3; j <- 1 to 2 if i != j) widths += i * 100 + j
  widths ++= (for ((size, index) <- sizes.zipWithIndex) yield index * size + 1)
  (1 to 2).foreach(_ => widths += next())
  widths += sizes.map(_ + 1).filter(_ > 4).foldLeft(1)(_ * _)
  widths += sizes.tail.sum + sizes.last + (1 :: List(2) ++ Seq(3)).size
  widths += {
    var rounds = 0
    def again(step: Int = 2): Unit = rounds += step
    while (rounds < 5) again()
    rounds
  }
  val (first, second) = (Block(repeats = 3, width = 5), Block(1, extra = Some(8)))
  widths += first.width * first.repeats + first.extra.getOrElse(4) + second.extra.get
  val table = Map("a" -> 3, "b" -> 4)
  widths += table("a") * table.getOrElse("c", 5) + table.get("b").getOrElse(0)
  sizes(0) = 9
  widths += sizes.head + Array.tabulate(3)(i => i * i).apply(2) + Seq.fill(2)(3).sum

  val settings = new NeuralNetConfiguration.Builder().seed(1L).updater(new Adam(1d / 8)) activation Activation.TANH
  val builder = widths.zipWithIndex.foldLeft(settings.list) { case (stack, (width, index)) =>
    stack.layer(index, dense(width).name(s"n$index-${width + 1}").build)
  }
  second.extra.foreach(width => builder.layer(dense(width).activation(Activation.RELU).dropOut(0.25).build()))
  val conf: MultiLayerConfiguration = builder.build
  print(conf.toJson)
}
